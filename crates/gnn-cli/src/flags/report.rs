//! `--report FILE.html`.

use std::path::PathBuf;

use anyhow::Result;
use gnn_data::AtomicFile;
use gnn_report::Page;

use super::Common;
use crate::spelling::with_flags;
use crate::{UsageError, saving};

impl Common {
    /// Fails, before any work, unless the command can write the report that was asked for.
    pub fn check_report(&self, has_report: bool) -> Result<()> {
        let Some(path) = &self.report else { return Ok(()) };
        if !has_report {
            return Err(UsageError(
                "--report goes with train, compare, embed and classify, and not with this command".into(),
            )
            .into());
        }
        if !path
            .extension()
            .is_some_and(|end| ["html", "htm"].iter().any(|known| end.eq_ignore_ascii_case(known)))
        {
            return Err(UsageError(format!(
                "--report writes a web page, so {} must end in .html",
                path.display()
            ))
            .into());
        }
        Ok(AtomicFile::check(path)?)
    }

    /// Fails if the report would replace another kind of file. Asked once the inputs are known to be other files.
    pub fn check_report_kind(&self) -> Result<()> {
        Ok(self.report.iter().try_for_each(Page::check_save)?)
    }

    /// Where the report goes, if one was asked for.
    pub fn report(&self) -> Option<&PathBuf> {
        self.report.as_ref()
    }

    /// Writes the page, with these further lines under its heading.
    pub fn write_report(
        &self,
        page: Option<Page>,
        notes: &[String],
        warnings: &[String],
        interrupted: bool,
    ) -> Result<()> {
        let Some((path, page)) = self.report().zip(page) else { return Ok(()) };
        let page = notes.iter().fold(page, |page, note| page.note(note.replace('\n', " ")));
        let page = warnings.iter().map(|warning| with_flags(warning)).fold(page, Page::warning);
        let path = saving::save(path, interrupted, self.console(), |path| Ok(page.save(path)?))?;
        self.console().note(format_args!("wrote the report to {}", path.display()));
        Ok(())
    }
}
