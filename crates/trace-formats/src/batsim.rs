//! The jobs CSV of the Batsim simulator, which evalys and other tools plot.

use std::io::{BufWriter, Write};
use std::ops::Range;

use predict_core::jobs::Seconds;

use crate::Error;
use crate::text::inert_cell;

const HEADER: &str = "job_id,workload_name,profile,submission_time,requested_number_of_resources,\
requested_time,success,final_state,starting_time,execution_time,finish_time,waiting_time,\
turnaround_time,stretch,allocated_resources,consumed_energy,metadata";

/// One row: a job, or one part of a job that was preempted.
#[derive(Clone, Debug)]
pub struct Row<'a> {
    /// The log's own id for the job.
    pub id: &'a str,
    /// How many parts came before. A later part's id ends in `#1`, `#2` and so on.
    pub part: usize,
    /// When it joined the queue, which the table calls its submission.
    pub queued: Seconds,
    /// The processors that it needed.
    pub procs: u32,
    /// Its time limit.
    pub limit: Option<Seconds>,
    /// When and where it ran; `None` if it was rejected.
    pub run: Option<Execution>,
}

/// When and where a job ran.
#[derive(Clone, Debug)]
pub struct Execution {
    /// From its start to its end.
    pub time: Range<Seconds>,
    /// Its processors, ascending.
    pub procs: Vec<Range<u32>>,
    /// Whether it was killed at a time limit.
    pub killed: bool,
}

/// Writes a header and `rows`.
///
/// # Errors
/// A failed write.
pub fn write<'a>(output: impl Write, rows: impl IntoIterator<Item = Row<'a>>) -> Result<(), Error> {
    let mut output = BufWriter::new(output);
    writeln!(output, "{HEADER}")?;
    for Row { id, part, queued, procs, limit, run } in rows {
        let mut id = inert_cell(id);
        if part > 0 {
            id = format!("{id}#{part}").into();
        }
        if id.contains([',', '"']) {
            id = format!("\"{}\"", id.replace('"', "\"\"")).into();
        }
        let request = limit.unwrap_or(Seconds::new(-1));
        write!(output, "{id},w0,,{queued},{procs},{request},")?;
        let Some(Execution { time: Range { start, end }, procs, killed }) = run else {
            writeln!(output, "0,REJECTED,,,,,,,,-1,")?;
            continue;
        };
        let state =
            if killed { "0,COMPLETED_WALLTIME_REACHED" } else { "1,COMPLETED_SUCCESSFULLY" };
        let (length, wait, turnaround) = (end - start, start - queued, end - queued);
        let stretch = turnaround.as_f64() / length.as_f64();
        write!(output, "{state},{start},{length},{end},{wait},{turnaround},{stretch:.6},")?;
        for (index, range) in procs.iter().enumerate() {
            write!(output, "{}{}", if index > 0 { " " } else { "" }, range.start)?;
            if range.len() > 1 {
                write!(output, "-{}", range.end - 1)?;
            }
        }
        writeln!(output, ",-1,")?;
    }
    Ok(output.flush()?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rows_have_batsims_columns() {
        let (queued, procs, limit) = (Seconds::new(10), 4, Some(Seconds::MINUTE));
        let run = Execution {
            time: Seconds::new(30)..Seconds::new(70),
            procs: vec![0..3, 7..8],
            killed: false,
        };
        let rows = [
            Row { id: "7", part: 1, queued, procs, limit, run: Some(run) },
            Row { id: "=A1,\"", part: 0, queued, procs, limit, run: None },
        ];
        let mut output = Vec::new();
        write(&mut output, rows).unwrap();
        let expected = [
            HEADER,
            "7#1,w0,,10,4,60,1,COMPLETED_SUCCESSFULLY,30,40,70,20,60,1.500000,0-2 7,-1,",
            "\"'=A1,\"\"\",w0,,10,4,60,0,REJECTED,,,,,,,,-1,",
        ];
        assert!(String::from_utf8(output).unwrap().lines().eq(expected));
    }
}
