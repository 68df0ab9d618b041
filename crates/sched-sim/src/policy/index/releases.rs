use predict_core::jobs::Seconds;

use crate::{ActiveJob, Ticket};

/// A block is split above this length, and joined with the next if both together are under half.
const LONGEST_BLOCK: usize = 128;

/// When the running jobs are expected to release their processors.
///
/// It is a sorted list in blocks. Scanning those mispredicts far fewer branches than descending a
/// tree, and even 100,000 running jobs make only about a thousand of them.
#[derive(Clone, Debug, Default)]
pub(crate) struct Releases {
    /// Only a sole block may be empty.
    blocks: Vec<Block>,
    /// By slot.
    ends: Vec<Seconds>,
}

#[derive(Clone, Debug, Default)]
struct Block {
    releases: Vec<Release>,
    /// The sum of theirs.
    procs: u32,
    /// No release of its own precedes this, and all those of earlier blocks do. The first has none.
    floor: Option<Release>,
}

#[derive(Clone, Copy, Debug)]
struct Release {
    end: Seconds,
    ticket: Ticket,
    procs: u32,
}

impl Release {
    fn precedes(&self, other: &Self) -> bool {
        (self.end < other.end) | ((self.end == other.end) & (self.ticket < other.ticket))
    }
}

impl Releases {
    pub(crate) fn insert(&mut self, job: &ActiveJob<'_>, end: Seconds) {
        self.ends.resize(self.ends.len().max(job.slot + 1), end);
        self.ends[job.slot] = end;
        self.blocks.resize_with(self.blocks.len().max(1), Block::default);
        let release = Release { end, ticket: job.ticket, procs: job.procs };
        let at = self.block_of(&release);
        let block = &mut self.blocks[at];
        let mut place = block.releases.len();
        block.releases.push(release);
        while place > 0 && release.precedes(&block.releases[place - 1]) {
            block.releases[place] = block.releases[place - 1];
            place -= 1;
        }
        block.releases[place] = release;
        block.procs += job.procs;
        if block.releases.len() > LONGEST_BLOCK {
            let releases = block.releases.split_off(LONGEST_BLOCK / 2);
            let procs = releases.iter().map(|release| release.procs).sum();
            block.procs -= procs;
            self.blocks.insert(at + 1, Block { floor: Some(releases[0]), releases, procs });
        }
    }

    pub(crate) fn remove(&mut self, job: &ActiveJob<'_>) {
        let Some(&end) = self.ends.get(job.slot) else { return };
        let at = self.block_of(&Release { end, ticket: job.ticket, procs: job.procs });
        let block = &mut self.blocks[at];
        let Some(place) = block.releases.iter().position(|other| other.ticket == job.ticket) else {
            return;
        };
        block.procs -= block.releases.remove(place).procs;
        let first = at.min(self.blocks.len().saturating_sub(2));
        if let [left, right, ..] = &mut self.blocks[first..] {
            let lengths = [left.releases.len(), right.releases.len()];
            if lengths.contains(&0) || lengths[0] + lengths[1] < LONGEST_BLOCK / 2 {
                left.releases.append(&mut right.releases);
                left.procs += right.procs;
                self.blocks.remove(first + 1);
            }
        }
    }

    /// The processors released at or before `time`.
    #[inline]
    pub(crate) fn by(&self, time: Seconds) -> u32 {
        let mut released = 0;
        for block in &self.blocks {
            if block.releases.last().is_some_and(|last| last.end > time) {
                let in_time = block.releases.iter().take_while(|release| release.end <= time);
                return released + in_time.map(|release| release.procs).sum::<u32>();
            }
            released += block.procs;
        }
        released
    }

    /// The earliest time by which `procs` are released.
    #[inline]
    pub(crate) fn time_of(&self, procs: u32) -> Seconds {
        let mut released = 0;
        for block in &self.blocks {
            if released + block.procs < procs {
                released += block.procs;
                continue;
            }
            for release in &block.releases {
                released += release.procs;
                if released >= procs {
                    return release.end;
                }
            }
        }
        Seconds::NEVER
    }

    /// Each job and its end, the earliest first.
    #[inline]
    pub(crate) fn iter(&self) -> impl DoubleEndedIterator<Item = (Seconds, Ticket)> + '_ {
        self.blocks
            .iter()
            .flat_map(|block| &block.releases)
            .map(|release| (release.end, release.ticket))
    }

    /// Those from a job with its end on, the earliest first.
    #[inline]
    pub(crate) fn since(
        &self,
        from: (Seconds, Ticket),
    ) -> impl Iterator<Item = (Seconds, Ticket)> + '_ {
        let (block, place) = self.position(from);
        let rest = self.blocks.iter().skip(block + 1).map(|block| &block.releases[..]);
        let own = self.blocks.get(block).map(|block| &block.releases[place..]);
        own.into_iter().chain(rest).flatten().map(|release| (release.end, release.ticket))
    }

    /// The others, the latest first.
    #[inline]
    pub(crate) fn before(
        &self,
        until: (Seconds, Ticket),
    ) -> impl Iterator<Item = (Seconds, Ticket)> + '_ {
        let (block, place) = self.position(until);
        let rest = self.blocks[..block].iter().map(|block| &block.releases[..]);
        let own = self.blocks.get(block).map(|block| &block.releases[..place]);
        rest.chain(own).flatten().rev().map(|release| (release.end, release.ticket))
    }

    /// The block, and the place in it, that a job with this end has or would have.
    fn position(&self, (end, ticket): (Seconds, Ticket)) -> (usize, usize) {
        if self.blocks.is_empty() {
            return (0, 0);
        }
        let release = Release { end, ticket, procs: 0 };
        let block = self.block_of(&release);
        (block, self.blocks[block].releases.partition_point(|other| other.precedes(&release)))
    }

    fn block_of(&self, release: &Release) -> usize {
        self.blocks[1..]
            .partition_point(|block| block.floor.is_some_and(|floor| !release.precedes(&floor)))
    }
}

#[cfg(test)]
mod tests {
    use predict_core::jobs::{JobId, Label, Submission};

    use super::*;

    #[test]
    fn blocks_answer_as_one_sorted_list_while_they_split_and_join() {
        let random = |seed: u32, below: u64| (Label::from_number(seed.into()).get() % below) as u32;
        let submission = Submission::new(JobId(0), Seconds::ZERO, 1);
        let job = |ticket: u32| ActiveJob {
            slot: ticket as usize,
            procs: ticket % 5 + 1,
            ..ActiveJob::new(Ticket(ticket), &submission, None)
        };
        let (mut releases, mut plain) = (Releases::default(), Vec::new());
        let mut most_blocks = 0;
        for step in 0..4_000 {
            let time = Seconds::new(random(step, 50).into());
            if plain.is_empty() || random(!step, 10) < if step < 1_500 { 8 } else { 2 } {
                releases.insert(&job(step), time);
                plain.insert(plain.partition_point(|&other| other < (time, step)), (time, step));
            } else {
                let (_, ticket) = plain.remove(random(step << 16, plain.len() as u64) as usize);
                releases.remove(&job(ticket));
            }
            let released = plain.iter().take_while(|(end, _)| *end <= time);
            let (procs, latest) = released.fold((0, None), |(procs, _), &(end, ticket)| {
                (procs + job(ticket).procs, Some(end))
            });
            assert_eq!(releases.by(time), procs);
            assert!(latest.is_none_or(|latest| releases.time_of(procs) == latest));
            let next = plain.iter().map(|&(end, _)| end).find(|&end| end > time);
            assert_eq!(releases.time_of(procs + 1), next.unwrap_or(Seconds::NEVER));
            assert_eq!(
                releases.iter().next_back().map(|last| last.1),
                plain.last().map(|&(_, ticket)| Ticket(ticket))
            );
            most_blocks = most_blocks.max(releases.blocks.len());
        }
        assert!(most_blocks > 5 && releases.blocks.len() == 1);
    }
}
