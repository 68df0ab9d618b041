//! What every command shares: the global options, its files and its two output streams.

use std::fmt::{self, Display};
use std::fs::File;
use std::io::{self, BufWriter, Read, Write};
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, PoisonError};

use anyhow::{Context as _, Result, bail};
use foresched::files::decompressed;
use predict_core::jobs::Seconds;
use serde::Serialize;
use trace_formats::text::printable;

use crate::json;
use crate::output::{Destination, Draft, Readers, is_stdout_taken};

#[derive(Debug, clap::Args)]
#[command(next_help_heading = "Global options")]
pub(crate) struct GlobalOptions {
    /// Print one JSON document in place of tables
    #[arg(long, global = true)]
    json: bool,
    /// Threads to use, which never changes a result [default: one a core]
    #[arg(long, global = true, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    threads: Option<u16>,
    /// Seed of everything random
    #[arg(long, global = true, value_name = "N", default_value_t = 0)]
    seed: u64,
}

/// A fault in the command line and not in its input: the exit status is 2.
#[derive(Debug)]
pub(crate) struct UsageError(String);

impl Display for UsageError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl std::error::Error for UsageError {}

/// Marks an error as a fault in the command line: `.map_err(usage)`.
pub(crate) fn usage(error: impl Display) -> anyhow::Error {
    UsageError(error.to_string()).into()
}

/// Writes a line to standard error. It may quote a file, so control characters are escaped.
pub(crate) fn tell(kind: &str, message: impl Display) {
    // If standard error is closed too, nobody is left to tell.
    let _ = writeln!(io::stderr(), "{kind}: {}", printable(&message.to_string()));
}

/// Writes a note to standard error.
pub(crate) fn note(message: impl Display) {
    tell("note", message);
}

/// The time, as Unix counts it.
pub(crate) fn now() -> Seconds {
    Seconds::from_millis(jiff::Timestamp::now().as_millisecond())
}

#[derive(Debug)]
pub(crate) struct Context {
    pub(crate) seed: u64,
    json: bool,
    inputs: Vec<FileId>,
    outputs: Mutex<Vec<(Destination, Option<Draft>)>>,
    input_names: Vec<String>,
    is_stdout_closed: AtomicBool,
}

impl Context {
    pub(crate) fn new(options: GlobalOptions) -> Result<Self> {
        if let Some(threads) = options.threads {
            let pool = rayon::ThreadPoolBuilder::new().num_threads(threads.into());
            pool.use_current_thread().build_global()?;
        }
        Ok(Self {
            seed: options.seed,
            json: options.json,
            inputs: Vec::new(),
            outputs: Mutex::default(),
            input_names: Vec::new(),
            is_stdout_closed: AtomicBool::new(false),
        })
    }

    /// Hands `read` the decompressed bytes of a file, or of standard input for `-`.
    /// Any error is prefixed with the file's name.
    pub(crate) fn read<T, E: Into<anyhow::Error>>(
        &mut self,
        path: &Path,
        read: impl FnOnce(Box<dyn Read>) -> Result<T, E>,
    ) -> Result<T> {
        self.input_names.push(input_name(path.file_name().map_or(path, Path::new)));
        let result = self.open(path).and_then(|input| read(input).map_err(Into::into));
        result.with_context(|| format!("cannot read {}", input_name(path)))
    }

    /// What a page calls the inputs. It may be passed on, so it leaves out their folders.
    pub(crate) fn source(&self) -> String {
        let names = match &self.input_names[..] {
            [first, rest @ ..] if rest.len() > 2 => {
                format!("{first} and {} more files", rest.len())
            }
            names => names.join(", "),
        };
        printable(&names).into()
    }

    fn open(&mut self, path: &Path) -> Result<Box<dyn Read>> {
        let input: Box<dyn Read> = if path == "-" {
            self.inputs.extend(FileId::of_stdin());
            Box::new(io::stdin())
        } else if path.is_dir() {
            bail!("it is a folder");
        } else {
            let file = File::open(path)?;
            self.inputs.extend(FileId::of(path));
            Box::new(file)
        };
        Ok(decompressed(input)?)
    }

    /// Writes a file, or standard output for `-`, unless it is one of our inputs. A file keeps its
    /// old content until [`commit`](Self::commit), so a later failure leaves it whole too.
    pub(crate) fn write(
        &self,
        path: &Path,
        write: impl FnOnce(&mut BufWriter<File>) -> Result<()>,
    ) -> Result<()> {
        self.check_output(path)?;
        let failure = || format!("cannot write {}", path.display());
        let destination = Destination::of(path).with_context(failure)?;
        let mut outputs = self.outputs.lock().unwrap_or_else(PoisonError::into_inner);
        let is_stream = matches!(destination, Destination::Stream(_));
        if !is_stream && outputs.iter().any(|(known, _)| *known == destination) {
            return Err(usage(format!("{} is named for two outputs", path.display())));
        }
        let (file, draft) = destination.open(Readers::Usual).with_context(failure)?;
        let mut output = BufWriter::with_capacity(1 << 16, file);
        let written = write(&mut output);
        // Flushing comes first because it reports a closed pipe plainly, where writers wrap it.
        match output.flush() {
            // The reader has seen enough, but the other files are still wanted.
            Err(error) if error.kind() == io::ErrorKind::BrokenPipe => {
                _ = self
                    .is_stdout_closed
                    .fetch_or(destination == Destination::Stdout, Ordering::Relaxed)
            }
            flushed => flushed.map_err(Into::into).and(written).with_context(failure)?,
        }
        outputs.push((destination, draft));
        Ok(())
    }

    /// Puts the files written so far in place.
    pub(crate) fn commit(&self) -> Result<()> {
        let mut outputs = self.outputs.lock().unwrap_or_else(PoisonError::into_inner);
        outputs.iter_mut().filter_map(|(_, draft)| draft.take()).try_for_each(Draft::commit)
    }

    /// Fails if `output` is one of our inputs, or has no folder to be in. Call it before long work.
    pub(crate) fn check_output(&self, output: &Path) -> Result<()> {
        if let Some(folder) = output.parent().filter(|&folder| folder != "" && !folder.is_dir()) {
            bail!("cannot write {}: {} is not a folder", output.display(), folder.display());
        }
        if output.to_string_lossy().ends_with(std::path::is_separator) {
            bail!("cannot write {}: that names a folder", output.display());
        }
        if output != "-" && FileId::of(output).is_some_and(|file| self.inputs.contains(&file)) {
            return Err(usage(format!("{} is an input; choose another output", output.display())));
        }
        Ok(())
    }

    /// Writes a CSV file. Pass text from an input through `trace_formats::text::inert_cell`.
    pub(crate) fn write_csv(
        &self,
        path: &Path,
        header: &[&str],
        rows: impl IntoIterator<Item = impl Serialize>,
    ) -> Result<()> {
        self.write(path, |output| {
            let mut csv = csv::WriterBuilder::new().has_headers(false).from_writer(output);
            csv.write_record(header)?;
            rows.into_iter().try_for_each(|row| csv.serialize(row))?;
            Ok(csv.flush()?)
        })
    }

    /// Commits the files, and prints a command's result: as JSON with `--json`, otherwise as it
    /// displays. It goes to standard error if a file has taken standard output.
    pub(crate) fn print(&self, result: &(impl Serialize + Display)) -> Result<()> {
        self.commit()?;
        if self.is_stdout_closed.load(Ordering::Relaxed) {
            return Ok(());
        }
        let mut output: Box<dyn Write> =
            if is_stdout_taken() { Box::new(io::stderr()) } else { Box::new(io::stdout()) };
        if self.json {
            json::write(&mut output, result, true)?;
        } else {
            output.write_all(result.to_string().trim_end().as_bytes())?;
        }
        Ok(writeln!(output)?)
    }

    /// Prints one of a series of results, on one line.
    #[cfg(unix)]
    pub(crate) fn print_line(&self, result: &(impl Serialize + Display)) -> io::Result<()> {
        let mut output = io::stdout().lock();
        if self.json {
            json::write(&mut output, result, false)?;
            writeln!(output)
        } else {
            writeln!(output, "{result}")
        }
    }
}

/// Which regular file a path leads to, through any links: its device and inode.
#[cfg(unix)]
#[derive(Debug, PartialEq)]
struct FileId(u64, u64);

#[cfg(unix)]
impl FileId {
    fn of(path: &Path) -> Option<Self> {
        Self::from_metadata(&path.metadata().ok()?)
    }

    fn of_stdin() -> Option<Self> {
        Self::from_metadata(&same_file::Handle::stdin().ok()?.as_file().metadata().ok()?)
    }

    fn from_metadata(file: &std::fs::Metadata) -> Option<Self> {
        use std::os::unix::fs::MetadataExt as _;
        file.is_file().then(|| Self(file.dev(), file.ino()))
    }
}

/// Where there are no inodes, an open handle tells files apart.
#[cfg(not(unix))]
#[derive(Debug, PartialEq)]
struct FileId(same_file::Handle);

#[cfg(not(unix))]
impl FileId {
    fn of(path: &Path) -> Option<Self> {
        path.is_file().then(|| same_file::Handle::from_path(path).ok().map(Self))?
    }

    fn of_stdin() -> Option<Self> {
        same_file::Handle::stdin().ok().map(Self)
    }
}

/// What messages call an input.
pub(crate) fn input_name(path: &Path) -> String {
    if path == "-" { "standard input".into() } else { path.display().to_string() }
}
