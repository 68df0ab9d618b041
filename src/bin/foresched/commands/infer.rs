use std::fmt::{self, Display};
use std::io::Write;
use std::path::PathBuf;

use anyhow::{Result, anyhow};
use bayes_net::discrete::{DiscreteNetwork, JunctionTree, Marginals};
use serde::{Serialize, Serializer};
use trace_formats::bif;
use trace_formats::text::inert_cell;

use crate::context::{Context, note};
use crate::table::Table;

/// Below this many effective samples, even the standard errors are unreliable.
const FEW_SAMPLES: f64 = 100.0;

/// Give the distribution of every variable of a discrete Bayesian network
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:\n  foresched infer asia.bif --given smoke=yes --given dysp=yes")]
pub(crate) struct Infer {
    /// The network, in BIF
    #[arg(value_name = "NET.bif")]
    network: PathBuf,
    /// Observe a state
    #[arg(long, value_name = "VAR=STATE", value_parser = setting)]
    given: Vec<(String, String)>,
    /// Force a state, which tells nothing of its causes
    #[arg(long = "do", value_name = "VAR=STATE", value_parser = setting)]
    forced: Vec<(String, String)>,
    /// Estimate from this many weighted draws, for a network too large for exact answers
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(100..=100_000_000))]
    samples: Option<u32>,
    /// Write a CSV row for each state
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
    /// Write the network's graph for Graphviz, after any --do
    #[arg(long, value_name = "FILE")]
    dot: Option<PathBuf>,
    /// Write the network as BIF, after any --do
    #[arg(long, value_name = "FILE")]
    bif: Option<PathBuf>,
}

fn setting(text: &str) -> Result<(String, String), &'static str> {
    // States such as `>=7.5` hold the sign too, so the first one divides.
    let (variable, state) = text.split_once('=').ok_or("expected VAR=STATE")?;
    Ok((variable.trim().into(), state.trim().into()))
}

fn borrowed(settings: &[(String, String)]) -> Vec<(&str, &str)> {
    settings.iter().map(|(variable, state)| (variable.as_str(), state.as_str())).collect()
}

impl Infer {
    pub(crate) fn run(self, context: &mut Context) -> Result<()> {
        let mut network = context.read(&self.network, bif::read)?;
        // Intervening copies the tables, which may be most of the memory.
        if !self.forced.is_empty() {
            network = network.intervene(&borrowed(&self.forced))?;
        }
        let result = self.posterior(&network, context.seed)?;
        if let Some(path) = &self.dot {
            context.write(path, |file| Ok(file.write_all(network.dag().to_dot().as_bytes())?))?;
        }
        if let Some(path) = &self.bif {
            context.write(path, |file| Ok(bif::write(&network, file)?))?;
        }
        if let Some(path) = &self.out {
            let rows = result.rows().map(|(variable, state, probability, error)| {
                (inert_cell(variable), inert_cell(state), probability, error)
            });
            context.write_csv(
                path,
                &["variable", "state", "probability", "standard_error"],
                rows,
            )?;
        }
        context.print(&result)
    }

    fn posterior(&self, network: &DiscreteNetwork, seed: u64) -> Result<Posterior> {
        let evidence = borrowed(&self.given);
        let Some(samples) = self.samples else {
            let tree = JunctionTree::compile(network);
            let tree = tree.map_err(|error| match error {
                bayes_net::Error::TooLarge { .. } => anyhow!("{error}, as in --samples 100000"),
                error => error.into(),
            })?;
            return Ok(Posterior::of(&tree.condition(&evidence)?));
        };
        let sampled = network.likelihood_weighting(&evidence, samples as usize, seed)?;
        let effective = sampled.effective_samples();
        if effective < FEW_SAMPLES {
            note(format_args!("the draws are worth only {effective:.0}; ask for more --samples"));
        }
        let errors = network.variables().iter().map(|variable| {
            let errors = sampled.standard_errors(variable.name())?;
            Ok((variable.name().into(), Ordered::zip(variable.states(), errors)))
        });
        Ok(Posterior {
            standard_errors: Some(Ordered(errors.collect::<Result<_>>()?)),
            effective_samples: Some(effective),
            ..Posterior::of(sampled.marginals())
        })
    }
}

/// A JSON object that keeps the order of its keys.
#[derive(Debug)]
pub(super) struct Ordered<T>(pub(super) Vec<(String, T)>);

impl Ordered<f64> {
    fn zip(states: &[String], values: &[f64]) -> Self {
        Self(states.iter().cloned().zip(values.iter().copied()).collect())
    }
}

impl<T: Serialize> Serialize for Ordered<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.0.iter().map(|(key, value)| (key, value)))
    }
}

#[derive(Serialize)]
struct Posterior {
    marginals: Ordered<Ordered<f64>>,
    log10_evidence: f64,
    #[serde(skip_serializing_if = "Option::is_none")]
    standard_errors: Option<Ordered<Ordered<f64>>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    effective_samples: Option<f64>,
}

impl Posterior {
    fn of(marginals: &Marginals) -> Self {
        let variables = marginals.iter().map(|(variable, probabilities)| {
            (variable.name().into(), Ordered::zip(variable.states(), probabilities))
        });
        Self {
            marginals: Ordered(variables.collect()),
            log10_evidence: marginals.log10_evidence(),
            standard_errors: None,
            effective_samples: None,
        }
    }

    /// Each variable and state, with its probability and the standard error of that.
    fn rows(&self) -> impl Iterator<Item = (&str, &str, f64, Option<f64>)> {
        self.marginals.0.iter().enumerate().flat_map(move |(at, (variable, states))| {
            states.0.iter().enumerate().map(move |(position, (state, probability))| {
                let error = self.standard_errors.as_ref().map(|all| all.0[at].1.0[position].1);
                (variable.as_str(), state.as_str(), *probability, error)
            })
        })
    }
}

impl Display for Posterior {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let error_column = self.standard_errors.as_ref().map(|_| "standard error");
        let header = ["variable", "state", "probability"].into_iter().chain(error_column);
        let (mut table, mut previous) = (Table::new(2, header), None);
        for (variable, state, probability, error) in self.rows() {
            let name = if previous.replace(variable) == Some(variable) { "" } else { variable };
            let figures = [probability].into_iter().chain(error).map(|p| format!("{p:.6}"));
            table.row([name.into(), state.into()].into_iter().chain(figures));
        }
        writeln!(f, "{table}")?;
        match self.log10_evidence {
            ..-300.0 => write!(f, "\nProbability of the evidence: 10^{:.2}", self.log10_evidence),
            ..-1e-12 => {
                write!(f, "\nProbability of the evidence: {:.4e}", 10_f64.powf(self.log10_evidence))
            }
            _ => Ok(()),
        }
    }
}
