//! `klaxon undo`: takes back a fix.

use std::process::ExitCode;

use super::{
    Global, Outcome,
    output::{show, tell},
    transaction::{Ended, Flags, Transaction, stopped_short},
};
use crate::{
    config::dirs,
    fix::{self, Choice, Row, Tone, journal::Journal},
    model::Problem,
};

#[derive(clap::Args)]
#[command(after_help = "Examples:
  klaxon undo --context staging
  klaxon undo 20260301T081500.000000Z")]
pub struct Args {
    /// An entry of `klaxon history`. Without it, the last fix on this cluster
    id: Option<String>,
    /// The name of the context. With --yes, it confirms a destructive undo
    #[arg(long, value_name = "CONTEXT")]
    target: Option<String>,
    /// Leave the fix as it is. Plain undo then skips it, and it is no longer reported as half done
    #[arg(long, requires = "id", conflicts_with_all = ["target", "dry_run"])]
    keep: bool,
    #[command(flatten)]
    flags: Flags,
}

pub async fn run(args: Args, global: &Global) -> Outcome {
    if let Some(id) = args.id.as_ref().filter(|_| args.keep) {
        let title = fix::keep(&Journal::on_disk(&dirs::state()?), id)?;
        show(&[Row::new(Tone::Plain, format!("“{title}” is kept as it is."))])?;
        return Ok(ExitCode::SUCCESS);
    }
    let mut transaction = Transaction::open(&args.flags, global).await?;
    let view = transaction.look().await?;
    let (site, observer) = (transaction.site.clone(), transaction.observer.clone());
    let context = site.identity().context;
    if let Some(target) = args.target.as_ref().filter(|target| **target != context) {
        return Err(Problem::new(
            format!("--target names {target}, and this is {context}."),
            "Nothing was changed. Check --context and --target.",
        ));
    }
    let choice = match &args.id {
        Some(id) => Choice::named(id),
        None => Choice::last(&site).await?,
    };
    if args.flags.yes && !args.flags.dry_run && !choice.doubts.is_empty() {
        return Err(Problem::new(
            choice.doubts.join("\n"),
            format!(
                "Nothing was changed. To take back an earlier fix with --yes, name it. The last \
                 one that can be undone is {}.",
                choice.id
            ),
        ));
    }
    let plan = async |may_reach_node| {
        fix::preview_undo(&site, &choice, &view.state, may_reach_node, &observer).await
    };
    let result = match transaction.carry_out(plan, args.target.is_some()).await? {
        Ended::Ran(ran, _) => stopped_short(&ran, &site).map(|()| fix::undo_result(&ran.entry))?,
        Ended::Shown(_) => vec![Row::new(Tone::Good, "Dry run only: nothing was changed.")],
    };
    tell(&[vec![Row::blank()], result].concat());
    Ok(ExitCode::SUCCESS)
}
