//! Reads a crate's modules, and finds which module defines each thing that they name. Test code is left out.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use syn::punctuated::Punctuated;
use syn::visit::{self, Visit};
use syn::{Expr, Item, ItemMod, Token, UseTree};

/// A path such as `a::b::C`.
pub type Segments = Vec<String>;

/// Imports can lead in a circle, so only this many are followed in a row.
const MOST_IMPORTS_FOLLOWED: usize = 6;

#[derive(Default)]
pub struct Modules(BTreeMap<Segments, Module>);

#[derive(Default)]
struct Module {
    defined: BTreeSet<String>,
    imports: BTreeMap<String, Segments>,
    globs: Vec<Segments>,
    /// Every path that the module's code names, as it is written.
    paths: BTreeSet<Segments>,
}

impl Modules {
    pub fn read(root_file: &Path) -> Self {
        let mut modules = Self::default();
        modules.add(Segments::new(), &parse(root_file), root_file.parent().expect("a folder"));
        modules
    }

    /// Each module, a path that it names, and the module of this crate that defines what the path names.
    pub fn uses(&self) -> impl Iterator<Item = (&Segments, &Segments, Segments)> {
        self.0.iter().flat_map(move |(user, module)| {
            let found = move |path: &Segments| self.owner(user, path, MOST_IMPORTS_FOLLOWED);
            module.paths.iter().filter_map(move |path| Some((user, path, found(path)?)))
        })
    }

    /// `folder` holds the files of the module's children.
    fn add(&mut self, name: Segments, items: &[Item], folder: &Path) {
        let mut module = Module::default();
        for item in items {
            match item {
                Item::Mod(child) if is_for_tests(child) => {}
                Item::Mod(child) => self.add_child(&name, child, folder),
                _ => {
                    module.defined.extend(name_of(item));
                    module.visit_item(item);
                }
            }
        }
        self.0.insert(name, module);
    }

    fn add_child(&mut self, parent: &[String], child: &ItemMod, folder: &Path) {
        let folder = folder.join(child.ident.to_string());
        let items = match &child.content {
            Some((_, items)) => items.clone(),
            None if folder.join("mod.rs").exists() => parse(&folder.join("mod.rs")),
            None => parse(&folder.with_extension("rs")),
        };
        self.add([parent, &[child.ident.to_string()]].concat(), &items, &folder);
    }

    /// `None` for what belongs to another crate.
    fn owner(&self, at: &[String], path: &[String], imports_left: usize) -> Option<Segments> {
        let Some((first, rest)) = path.split_first() else { return Some(at.to_vec()) };
        let (module, child) = (self.0.get(at)?, [at, &path[..1]].concat());
        match first.as_str() {
            "crate" => self.owner(&[], rest, imports_left),
            "self" => self.owner(at, rest, imports_left),
            "super" => self.owner(at.split_last()?.1, rest, imports_left),
            _ if self.0.contains_key(&child) => self.owner(&child, rest, imports_left),
            _ if module.defined.contains(first) => Some(at.to_vec()),
            _ => {
                let left = imports_left.checked_sub(1)?;
                match module.imports.get(first) {
                    Some(import) => self.owner(at, &[import, rest].concat(), left),
                    None => module.globs.iter().find_map(|glob| self.owner(at, &[glob, path].concat(), left)),
                }
            }
        }
    }
}

impl Module {
    fn import(&mut self, prefix: &[String], tree: &UseTree) {
        let with = |name: &syn::Ident| [prefix, &[name.to_string()]].concat();
        let (name, path) = match tree {
            UseTree::Path(path) => return self.import(&with(&path.ident), &path.tree),
            UseTree::Group(group) => return group.items.iter().for_each(|tree| self.import(prefix, tree)),
            UseTree::Glob(_) => {
                self.paths.insert(prefix.to_vec());
                return self.globs.push(prefix.to_vec());
            }
            UseTree::Name(name) if name.ident == "self" => {
                (prefix[prefix.len() - 1].clone(), prefix.to_vec())
            }
            UseTree::Name(name) => (name.ident.to_string(), with(&name.ident)),
            UseTree::Rename(rename) => (rename.rename.to_string(), with(&rename.ident)),
        };
        self.paths.insert(path.clone());
        self.imports.insert(name, path);
    }
}

impl Visit<'_> for Module {
    fn visit_item_use(&mut self, item: &syn::ItemUse) {
        self.import(&[], &item.tree);
    }

    fn visit_path(&mut self, path: &syn::Path) {
        let segments = Segments::from_iter(path.segments.iter().map(|segment| segment.ident.to_string()));
        // One word in lower case is nearly always a local variable.
        if segments.len() > 1 || segments[0].starts_with(char::is_uppercase) {
            self.paths.insert(segments);
        }
        visit::visit_path(self, path);
    }

    fn visit_macro(&mut self, call: &syn::Macro) {
        let arguments = call.parse_body_with(Punctuated::<Expr, Token![,]>::parse_terminated);
        arguments.iter().flatten().for_each(|argument| self.visit_expr(argument));
    }

    /// `pub(in crate::a)` uses nothing.
    fn visit_visibility(&mut self, _: &syn::Visibility) {}
}

fn parse(file: &Path) -> Vec<Item> {
    let text = fs::read_to_string(file).unwrap_or_else(|error| panic!("{}: {error}", file.display()));
    syn::parse_file(&text).unwrap_or_else(|error| panic!("{}: {error}", file.display())).items
}

fn is_for_tests(module: &ItemMod) -> bool {
    let lists = module.attrs.iter().filter_map(|attribute| attribute.meta.require_list().ok());
    lists.filter(|list| list.path.is_ident("cfg")).any(|list| list.tokens.to_string() == "test")
}

fn name_of(item: &Item) -> Option<String> {
    let name = match item {
        Item::Const(item) => &item.ident,
        Item::Enum(item) => &item.ident,
        Item::Fn(item) => &item.sig.ident,
        Item::Static(item) => &item.ident,
        Item::Struct(item) => &item.ident,
        Item::Trait(item) => &item.ident,
        Item::Type(item) => &item.ident,
        _ => return None,
    };
    Some(name.to_string())
}
