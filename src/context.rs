//! What every command shares: the global options, its files and its two output streams.

use std::fmt::{self, Display};
use std::fs::File;
use std::io::{self, BufWriter, Read, Write};
use std::path::Path;
use std::sync::{Mutex, PoisonError};

use anyhow::{Context as _, Result, anyhow, bail};
use niffler::Format;
use same_file::Handle;
use serde::Serialize;
use trace_formats::text::printable;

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

#[derive(Debug)]
pub(crate) struct Context {
    pub(crate) seed: u64,
    json: bool,
    inputs: Vec<Handle>,
    outputs: Mutex<Vec<Handle>>,
    input_names: Vec<String>,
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
            self.inputs.extend(Handle::stdin());
            Box::new(io::stdin())
        } else if path.is_dir() {
            bail!("it is a folder");
        } else {
            let file = File::open(path)?;
            self.inputs.extend(file.try_clone().and_then(Handle::from_file));
            Box::new(file)
        };
        let (input, compression) = niffler::sniff(input).map_err(|error| match error {
            niffler::Error::FileTooShort => anyhow!("it is empty, or nearly so"),
            error => error.into(),
        })?;
        // niffler's own xz reader stops after the first of several files joined by `cat`.
        Ok(match compression {
            Format::No => input,
            Format::Gzip => Box::new(flate2::read::MultiGzDecoder::new(input)),
            Format::Lzma => Box::new(liblzma::read::XzDecoder::new_multi_decoder(input)),
            Format::Zstd => Box::new(zstd::Decoder::new(input)?),
            Format::Bzip => bail!("it is compressed with bzip2; pipe it in through `bzcat`"),
        })
    }

    /// Creates or replaces a file with what `write` writes, unless it is one of our inputs.
    pub(crate) fn write(
        &self,
        path: &Path,
        write: impl FnOnce(&mut BufWriter<File>) -> Result<()>,
    ) -> Result<()> {
        self.check_output(path)?;
        let mut outputs = self.outputs.lock().unwrap_or_else(PoisonError::into_inner);
        if is_among(path, &outputs) {
            return Err(usage(format!("{} is named for two outputs", path.display())));
        }
        let create_and_write = || {
            let mut output = BufWriter::new(File::create(path)?);
            outputs.extend(output.get_ref().try_clone().and_then(Handle::from_file));
            write(&mut output)?;
            anyhow::Ok(output.flush()?)
        };
        create_and_write().with_context(|| format!("cannot write {}", path.display()))
    }

    /// Fails if `output` is one of our inputs, or has no folder to be in. Call it before long work.
    pub(crate) fn check_output(&self, output: &Path) -> Result<()> {
        if let Some(folder) = output.parent().filter(|&folder| folder != "" && !folder.is_dir()) {
            bail!("cannot write {}: {} is not a folder", output.display(), folder.display());
        }
        if is_among(output, &self.inputs) {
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

    /// Prints a command's result: as JSON with `--json`, otherwise as it displays.
    pub(crate) fn print(&self, result: &(impl Serialize + Display)) -> Result<()> {
        let text =
            if self.json { serde_json::to_string_pretty(result)? } else { result.to_string() };
        Ok(writeln!(io::stdout(), "{}", text.trim_end())?)
    }
}

fn is_among(path: &Path, files: &[Handle]) -> bool {
    path.is_file() && Handle::from_path(path).is_ok_and(|file| files.contains(&file))
}

/// What messages call an input.
pub(crate) fn input_name(path: &Path) -> String {
    if path == "-" { "standard input".into() } else { path.display().to_string() }
}
