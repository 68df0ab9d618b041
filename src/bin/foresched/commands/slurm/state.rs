//! The folder in which `watch` keeps what it has learned, and which factors are its own.

use std::env;
use std::fs::{self, DirBuilder, File};
use std::io::{ErrorKind, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result};
use predict_core::jobs::Label;
use runtime_ml::live::Live;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::cluster::with_history;
use crate::context::{Context, note, usage};
use crate::model_file;
use crate::output::{Destination, Draft, Readers};

const MODEL: &str = "live.model";
/// Holds a hash of the model that the state was begun from.
const ORIGIN: &str = "origin.json";

pub(super) struct State {
    folder: PathBuf,
    _sole_user: File,
}

impl State {
    /// Opens `folder`, or the usual one for the cluster, and keeps other processes off it.
    pub(super) fn open(folder: Option<PathBuf>, cluster: &str) -> Result<Self> {
        let folder = folder.or_else(|| usual_folder(cluster));
        let folder = folder.ok_or_else(|| usage("there is no home folder, so give --state"))?;
        let created = DirBuilder::new().recursive(true).mode(0o700).create(&folder);
        created.with_context(|| format!("cannot make the folder {}", folder.display()))?;
        Ok(Self { _sole_user: model_file::lock(&folder.join(MODEL))?, folder })
    }

    /// The predictor to go on with: the saved one, unless there is none or `model` is new.
    pub(super) fn predictor(
        &self,
        context: &mut Context,
        model: Option<&Path>,
        history: u16,
    ) -> Result<Live> {
        let saved = self.folder.join(MODEL);
        if model.is_some_and(|model| same_file::is_same_file(model, &saved).unwrap_or(false)) {
            return Err(usage("that model is the state, which is resumed if you name none"));
        }
        let model = model.map(|path| model_file::load(context, path)).transpose()?;
        let origin = model.as_ref().map(|model| Label::new(model.to_bytes()).get());
        if saved.exists() {
            if origin.is_none() || origin == self.read(ORIGIN)? {
                note(format_args!("resuming from {}", saved.display()));
                return model_file::load(context, &saved);
            }
            let previous = self.folder.join("previous.model");
            fs::rename(&saved, &previous)
                .with_context(|| format!("cannot move {}", saved.display()))?;
            note(format_args!("the model is new, so the state is now {}", previous.display()));
        }
        self.write(ORIGIN, &origin)?;
        note(format_args!("keeping what is learned in {}", self.folder.display()));
        Ok(with_history(model, history))
    }

    pub(super) fn save(&self, live: &Live) -> Result<()> {
        model_file::save(&self.folder.join(MODEL), live).map(drop)
    }

    /// The value in a file of JSON, or the default if there is no such file.
    pub(super) fn read<T: DeserializeOwned + Default>(&self, name: &str) -> Result<T> {
        let path = self.folder.join(name);
        let value = match fs::read(&path) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(T::default()),
            bytes => bytes.and_then(|bytes| Ok(serde_json::from_slice(&bytes)?)),
        };
        value.with_context(|| format!("cannot read {}", path.display()))
    }

    pub(super) fn write(&self, name: &str, value: &impl Serialize) -> Result<()> {
        replace(&self.folder.join(name), &serde_json::to_vec(value)?, Readers::Owner)
    }
}

/// Replaces a file whole or not at all.
pub(super) fn replace(path: &Path, bytes: &[u8], readers: Readers) -> Result<()> {
    let draft = Destination::of(path).and_then(|destination| {
        let (mut file, draft) = destination.open(readers)?;
        file.write_all(bytes).map(|()| draft)
    });
    draft.with_context(|| format!("cannot write {}", path.display()))?.map_or(Ok(()), Draft::commit)
}

fn usual_folder(cluster: &str) -> Option<PathBuf> {
    let home = env::var_os("XDG_STATE_HOME").map(PathBuf::from).filter(|home| home.is_absolute());
    let home = home.or_else(|| Some(env::home_dir()?.join(".local/state")))?;
    let name = cluster.replace(|c: char| !c.is_alphanumeric() && c != '-', "_");
    Some(home.join("foresched").join(name))
}
