//! Recording how a session's checkout stands before its agent first runs, for `diff`.

use dogwatch_core::RunNumber;
use dogwatch_git::{Checkout, Git};

use super::supervised::Supervised;

impl Supervised {
    /// Safe to repeat. A job has its own start, and a session without a record is judged by the times of its files.
    pub fn record_baseline(&self) -> impl Future<Output = ()> + use<> {
        let is_due = self.session.run.number == RunNumber::FIRST
            && self.session.options.job.is_none()
            && !self.run_folder().claim_file().exists();
        let record = self.manifest.as_ref().filter(|_| is_due).map(|manifest| {
            let (cwd, folder) = (self.session.spec.cwd.clone(), self.folder.clone());
            let git = Git::new(&cwd, &manifest.setup.env);
            move || {
                Checkout::around(&cwd)
                    .map_or(Ok(()), |checkout| checkout.record_baseline(&git, folder.path()))
            }
        });
        let session = self.session.name.clone();
        async move {
            if let Some(record) = record
                && let Ok(Err(error)) = tokio::task::spawn_blocking(record).await
            {
                tracing::warn!(%error, session, "can't record how its checkout stood at its start");
            }
        }
    }
}
