//! `slurm.conf` and the output of `scontrol show`, as statements of keys and values.

use std::io::{self, Read};
use std::rc::Rc;

use crate::slurm_values::scaled;
use crate::text::Lines;
use crate::{Error, ErrorKind};

/// The most files that a configuration may include, in all. One that includes itself passes it.
pub const MAX_INCLUDES: usize = 256;
/// The most statements in a configuration, its included files counted each time.
pub const MAX_STATEMENTS: usize = 200_000;

/// Opens the file that an `Include` line names.
pub type Include<'a> = dyn FnMut(&str) -> io::Result<Box<dyn Read>> + 'a;

/// Where something was read.
#[derive(Clone, Debug)]
pub(super) struct Place {
    pub(super) file: Rc<str>,
    pub(super) line: u64,
}

impl Place {
    pub(super) fn fault(&self, message: impl std::fmt::Display) -> Error {
        ErrorKind::Format(format!("{message} (in {})", self.file).into()).at(self.line)
    }
}

/// A line of settings, or a record of `scontrol show`.
#[derive(Clone, Debug)]
pub(super) struct Statement {
    pub(super) place: Place,
    /// Never empty. A key that is repeated has its last value.
    pub(super) pairs: Vec<(String, String)>,
}

impl Statement {
    pub(super) fn is(&self, key: &str) -> bool {
        self.pairs[0].0.eq_ignore_ascii_case(key)
    }

    /// The value of a key, unless it is one of Slurm's words for none.
    pub(super) fn get(&self, key: &str) -> Option<&str> {
        // The last three are how Slurm stores no limit, and no value.
        let nones = [
            "",
            "(null)",
            "n/a",
            "none",
            "unlimited",
            "infinite",
            "-1",
            "4294967295",
            "4294967294",
        ];
        self.text(key).filter(|value| !nones.iter().any(|none| value.eq_ignore_ascii_case(none)))
    }

    fn text(&self, key: &str) -> Option<&str> {
        Some(&self.pairs.iter().rfind(|pair| pair.0.eq_ignore_ascii_case(key))?.1)
    }

    /// `KEY=VALUE`, unless the key has none of its own or one of the `harmless` ones.
    pub(super) fn unless_harmless(&self, key: &str, harmless: &[&str]) -> Option<String> {
        // For this key alone, no limit is not the default.
        let is_unlimited =
            |value: &&str| key == "OverTimeLimit" && value.eq_ignore_ascii_case("unlimited");
        let value = self.get(key).or(self.text(key).filter(is_unlimited))?;
        let is_harmless = |part: &str| harmless.iter().any(|same| part.eq_ignore_ascii_case(same));
        (!value.split(',').all(is_harmless)).then(|| format!("{key}={value}"))
    }

    /// The value of a key as `parse` reads it, or an error that says what was `expected`.
    pub(super) fn parse<T>(
        &self,
        key: &str,
        expected: &str,
        parse: impl Fn(&str) -> Option<T>,
    ) -> Result<Option<T>, Error> {
        let fault = |value: &str| {
            self.place.fault(format_args!("{key}: expected {expected}, found {value:.60?}"))
        };
        self.get(key).map(|value| parse(value).ok_or_else(|| fault(value))).transpose()
    }

    pub(super) fn count(&self, key: &str) -> Result<Option<u32>, Error> {
        self.parse(key, "a whole number", |value| {
            let count = scaled(value, 1.0)?;
            Some(count as u32).filter(|&whole| f64::from(whole) == count)
        })
    }

    pub(super) fn is_yes(&self, key: &str) -> bool {
        self.get(key).is_some_and(|value| {
            ["yes", "true", "up", "1"].iter().any(|yes| value.eq_ignore_ascii_case(yes))
        })
    }
}

#[derive(Debug, Default)]
pub(super) struct Statements {
    pub(super) all: Vec<Statement>,
    includes: usize,
}

impl Statements {
    /// The last statement that sets a key for the whole cluster.
    pub(super) fn setting(&self, key: &str) -> Option<&Statement> {
        self.all.iter().rfind(|statement| statement.is(key))
    }

    /// The records of one kind.
    pub(super) fn records<'a>(&'a self, key: &'a str) -> impl Iterator<Item = &'a Statement> {
        self.all.iter().filter(move |statement| statement.is(key))
    }

    pub(super) fn value(&self, key: &str) -> Option<&str> {
        self.setting(key)?.get(key)
    }

    pub(super) fn read(
        &mut self,
        file: &str,
        input: impl Read,
        include: &mut Include<'_>,
    ) -> Result<(), Error> {
        let (file, mut lines) = (Rc::<str>::from(file), Lines::new(input));
        // `scontrol show config` has headings, and the other records go on in indented lines.
        let (mut has_headings, mut is_in_record, mut is_in_text) = (false, false, false);
        while lines.advance()? {
            let place = Place { file: Rc::clone(&file), line: lines.number() };
            let mut line = without_comment(lines.current());
            while line.ends_with('\\')
                && !is_in_record
                && line.len() < 1 << 20
                && lines.advance()?
            {
                line.pop();
                line.push_str(&without_comment(lines.current()));
            }
            let (first, rest) =
                line.trim().split_once(char::is_whitespace).unwrap_or((line.trim(), ""));
            let is_indented = line.starts_with(' ');
            let begins_record = |key: &&str| {
                first.split('=').next().is_some_and(|own| own.eq_ignore_ascii_case(key))
            };
            let begins_record = RECORDS.iter().any(begins_record);
            if line.is_empty() || NO_RECORDS.iter().any(|none| line.starts_with(none)) {
                is_in_text = false;
                continue;
            } else if is_in_text && !is_indented && !begins_record {
                continue;
            }
            has_headings |= line.starts_with("Configuration data as of");
            is_in_record = is_indented
                && (is_in_record || SECOND_LINES.iter().any(|key| first.starts_with(key)));
            // A record on one line has keys after its kernel's name too.
            let is_whole_node = !is_indented && line.contains("CPUTot=");
            let keys = if is_whole_node { &FREE_TEXT[..3] } else { &FREE_TEXT[..] };
            let text = keys
                .iter()
                .filter_map(|key| line.find(key))
                .min()
                .filter(|_| is_in_record || is_whole_node);
            is_in_text = text.is_some();
            let (pairs, stray) = pairs(&line[..text.unwrap_or(line.len())]);
            if first.eq_ignore_ascii_case("include") && !is_in_record {
                self.include(rest.trim(), &place, include)?;
            } else if let Some(record) = self.all.last_mut().filter(|_| is_in_record) {
                record.pairs.extend(pairs);
            } else if let Some(word) = stray.filter(|_| {
                !has_headings && !is_whole_node && !first.starts_with("ReservationName=")
            }) {
                return Err(place.fault(format_args!("expected KEY=VALUE, found {word:.60?}")));
            } else if begins_record && !pairs.is_empty() {
                is_in_record =
                    ["ReservationName=", "LicenseName="].iter().any(|key| first.starts_with(key));
                self.all.push(Statement { place, pairs });
            } else {
                self.all.extend(
                    pairs
                        .into_iter()
                        .map(|pair| Statement { place: place.clone(), pairs: vec![pair] }),
                );
            }
            if self.all.len() > MAX_STATEMENTS {
                return Err(ErrorKind::TooLarge {
                    limit: MAX_STATEMENTS as u64,
                    unit: "statements",
                }
                .at(lines.number()));
            }
        }
        Ok(())
    }

    fn include(
        &mut self,
        name: &str,
        place: &Place,
        include: &mut Include<'_>,
    ) -> Result<(), Error> {
        self.includes += 1;
        if self.includes > MAX_INCLUDES {
            return Err(place.fault(format_args!(
                "expected at most {MAX_INCLUDES} included files; does one include itself?"
            )));
        }
        let name = name.trim_matches('"').replace("%c", self.value("ClusterName").unwrap_or("%c"));
        let input = include(&name)
            .map_err(|error| place.fault(format_args!("cannot include {name:?}: {error}")))?;
        self.read(&name, input, include)
    }
}

/// The keys that begin a line whose other keys belong to it.
const RECORDS: [&str; 7] = [
    "NodeName",
    "PartitionName",
    "NodeSet",
    "DownNodes",
    "FrontendName",
    "ReservationName",
    "LicenseName",
];
/// The keys that begin the second line of a record of `scontrol show`.
const SECOND_LINES: [&str; 3] = ["CPUAlloc=", "AllowGroups=", "DenyGroups="];
/// In `scontrol show`, the rest of the line after one of these is free text, and may go on below.
const FREE_TEXT: [&str; 4] = [" Reason=", " Comment=", " Extra=", " OS="];
/// What it prints in place of no records.
const NO_RECORDS: [&str; 2] = ["No reservations in the system", "No licenses configured"];

fn without_comment(line: &[u8]) -> String {
    let line = String::from_utf8_lossy(line);
    // A node's record on one line names its kernel, with a `#` in it.
    let start = line
        .match_indices('#')
        .find(|&(at, _)| !line[..at].ends_with('\\') && !line.contains("CPUTot="));
    line[..start.map_or(line.len(), |(at, _)| at)].trim_end().into()
}

/// The pairs of a line, and its first word that belongs to none.
fn pairs(line: &str) -> (Vec<(String, String)>, Option<&str>) {
    let (mut pairs, mut stray, mut rest) = (Vec::new(), None, line.trim_start());
    while !rest.is_empty() {
        let (key, tail) =
            rest.split_at(rest.find(|c: char| c == '=' || c.is_whitespace()).unwrap_or(rest.len()));
        rest = tail.trim_start();
        let Some(tail) = rest.strip_prefix('=') else {
            stray = stray.or(Some(key));
            continue;
        };
        // In `A= B=1` the first value is empty, and in `A = b=1` it is not.
        let tail = if line[..line.len() - rest.len()].ends_with(key)
            && tail.split_whitespace().next().is_some_and(|word| word.contains('='))
        {
            tail
        } else {
            tail.trim_start()
        };
        let (value, tail) = match tail.strip_prefix('"') {
            Some(quoted) => quoted.split_once('"').unwrap_or((quoted, "")),
            None => tail.split_at(tail.find(char::is_whitespace).unwrap_or(tail.len())),
        };
        pairs.push((key.into(), value.into()));
        rest = tail.trim_start();
    }
    (pairs, stray)
}
