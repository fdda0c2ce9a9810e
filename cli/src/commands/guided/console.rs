//! The person's side of a guided run, in the terminal.

use console::style;
use hostproof_evidence::report::Terminal;
use hostproof_harness::guided::{Board, Posted};
use tokio::io::{AsyncBufReadExt, BufReader};

pub const INTRODUCTION: &str = "\
Add this server to the client, under the name hostproof, and open a new conversation.
Answer each step here, or in any box that the client shows. You can also type, at any time:
  a  if the client asks you about every call, and has no \"always allow\"
  q  to skip all that is left, and finish the report";

/// Prints each task as it comes.
pub async fn show_tasks(board: &Board, terminal: &Terminal) -> std::convert::Infallible {
    let mut last: Option<Posted> = None;
    loop {
        let posted = board.next_after(last.as_ref().map_or("", |last| &last.id)).await;
        // In a client that asks about every call, one task comes again and again.
        if !board.client_asks() || last.as_ref().is_none_or(|last| last.task != posted.task) {
            terminal.say(&describe(board, &posted));
        }
        last = Some(posted);
    }
}

fn describe(board: &Board, Posted { task, .. }: &Posted) -> String {
    let progress = board.guidance();
    let heading = style(format!("Next ({} of {} checks done):", progress.done, progress.total)).bold();
    let prompt = task.prompt().map(|prompt| format!("\n\n    {prompt}\n")).unwrap_or_default();
    let choices =
        task.choices().into_iter().zip(1..).map(|(choice, number)| format!("\n  {number}  {choice}"));
    format!("\n{heading} {}{prompt}{}", task.text(), String::from_iter(choices))
}

/// Takes the person's answers. Without an input, they can still be given in a view.
pub async fn read_answers(board: &Board, terminal: &Terminal) -> std::convert::Infallible {
    let mut lines = BufReader::new(tokio::io::stdin()).split(b'\n');
    while let Ok(Some(line)) = lines.next_segment().await {
        let word = String::from_utf8_lossy(&line).trim().to_lowercase();
        match (word.as_str(), board.posted()) {
            ("a", _) => board.note_that_client_asks(),
            ("q", _) => board.skip_the_rest(),
            (_, None) => terminal.say("There is nothing to answer just now."),
            (_, Some(Posted { id, task })) => {
                let count = task.choices().len();
                let number =
                    if matches!(word.as_str(), "s" | "skip") { Some(count) } else { word.parse().ok() };
                if !number
                    .and_then(|number| number.checked_sub(1))
                    .is_some_and(|place| board.answer(&id, place))
                {
                    terminal.say(&format!("Type a number from 1 to {count}, and press Enter."));
                }
            }
        }
    }
    std::future::pending().await
}
