//! A TrueType font with one letter, a triangle for "A". Browsers reject a font that lacks any of these tables.
//!
//! Each table is written as big-endian 16-bit words, in the order of the OpenType specification.

const EM: u16 = 1024;
const LETTER: u16 = b'A' as u16;
/// The letter, and the empty glyph that stands for all others.
const GLYPHS: u16 = 2;

pub fn truetype() -> Vec<u8> {
    let outline = outline();
    let outline_end = outline.len() as u16;
    let tables = [
        (b"OS/2", metrics()),
        (b"cmap", character_map()),
        (b"glyf", outline),
        (b"head", header()),
        (b"hhea", vec![1, 0, EM, 0, 0, EM, 0, 0, EM, 1, 0, 0, 0, 0, 0, 0, 0, GLYPHS]),
        (b"hmtx", vec![EM, 0, EM, 0]),
        (b"loca", vec![0, 0, outline_end]),
        (b"maxp", vec![1, 0, GLYPHS, 4, 1, 0, 0, 2, 0, 0, 0, 0, 0, 0, 0, 0]),
        (b"name", names()),
        (b"post", [[3].as_slice(), &[0; 15]].concat()),
    ];

    // The version, the number of tables, and three hints for a binary search among ten.
    let mut directory = bytes(&[1, 0, tables.len() as u16, 128, 3, 32]);
    let contents_start = directory.len() + 16 * tables.len();
    let mut contents = Vec::new();
    for (tag, words) in &tables {
        let (offset, length) = (contents_start + contents.len(), 2 * words.len());
        directory.extend(*tag);
        directory
            .extend([checksum(words), offset as u32, length as u32].map(u32::to_be_bytes).as_flattened());
        contents.extend(bytes(words));
        contents.resize(contents.len().next_multiple_of(4), 0);
    }
    [directory, contents].concat()
}

fn header() -> Vec<u16> {
    let versions_and_checksum = [1, 0, 1, 0, 0, 0];
    let magic_flags_and_em = [0x5f0f, 0x3cf5, 3, EM];
    let (dates, bounds) = ([0; 8], [0, 0, EM, EM]);
    let style_and_formats = [0, 8, 2, 0, 0];
    [versions_and_checksum.as_slice(), &magic_flags_and_em, &dates, &bounds, &style_and_formats].concat()
}

fn metrics() -> Vec<u16> {
    let version_width_and_weight = [0, EM, 400, 5];
    let unused = [0; 27];
    let (regular, letters, heights) = ([0x40], [LETTER, LETTER], [EM, 0, 0, EM, 0]);
    [version_width_and_weight.as_slice(), &unused, &regular, &letters, &heights].concat()
}

fn character_map() -> Vec<u16> {
    let one_unicode_table = [0, 1, 3, 1, 0, 12];
    let two_segments = [4, 32, 0, 4, 4, 1, 0];
    let (ends, starts) = ([LETTER, 0xffff, 0], [LETTER, 0xffff]);
    let (to_glyph, offsets) = ([1u16.wrapping_sub(LETTER), 1], [0, 0]);
    [one_unicode_table.as_slice(), &two_segments, &ends, &starts, &to_glyph, &offsets].concat()
}

/// Four points, because their one-byte flags then fill whole words; the last lies on the triangle's base.
fn outline() -> Vec<u16> {
    let one_contour_and_bounds = [1, 0, 0, EM, EM];
    let last_point_and_no_hints = [3, 0];
    let all_on_the_curve = [0x0101, 0x0101];
    let (x_steps, y_steps) = ([0, EM / 2, EM / 2, (EM / 2).wrapping_neg()], [0, EM, EM.wrapping_neg(), 0]);
    [one_contour_and_bounds.as_slice(), &last_point_and_no_hints, &all_on_the_curve, &x_steps, &y_steps]
        .concat()
}

fn names() -> Vec<u16> {
    let name: Vec<u16> = "Canary".encode_utf16().collect();
    let record = |kind| [3, 1, 0x409, kind, 2 * name.len() as u16, 0];
    let (family, full, postscript) = (1, 4, 6);
    [[0, 3, 42].as_slice(), &record(family), &record(full), &record(postscript), &name].concat()
}

fn bytes(words: &[u16]) -> Vec<u8> {
    words.iter().flat_map(|word| word.to_be_bytes()).collect()
}

fn checksum(words: &[u16]) -> u32 {
    words
        .iter()
        .zip([16, 0].iter().cycle())
        .map(|(word, shift)| u32::from(*word) << shift)
        .fold(0, u32::wrapping_add)
}
