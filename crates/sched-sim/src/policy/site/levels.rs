//! The order in which Fair Tree reaches accounts and users.

use std::ops::Range;

use crate::machine::Association;

/// Every association beside its siblings, in order.
#[derive(Clone, Debug, Default)]
pub(super) struct Levels {
    /// The root, and then each set of siblings with the highest level first.
    members: Vec<Member>,
    /// By association.
    standings: Vec<Standing>,
    /// By association: for a user, how many are ahead of it and of those that it ties with.
    ahead: Vec<u32>,
    /// Whether `ahead` is up to date. It is kept so as members pass each other, unless one of them has a tie.
    is_ranked: bool,
    /// Spare room, for walking below a member.
    below: Vec<Range<usize>>,
}

#[derive(Clone, Copy, Debug)]
struct Member {
    /// Its shares over its usage. Among siblings that orders as Slurm's "level fair share" does.
    level: f64,
    association: u32,
    is_user: bool,
    children: [u32; 2],
}

#[derive(Clone, Copy, Debug)]
struct Standing {
    shares: f64,
    /// These two count itself and all below it.
    usage: f64,
    users: u32,
    parent: usize,
    /// Among the members.
    place: usize,
}

fn level(shares: f64, usage: f64) -> f64 {
    match usage {
        _ if shares == 0.0 => 0.0,
        ..=0.0 => f64::INFINITY,
        _ => shares / usage,
    }
}

impl Levels {
    /// `usage` is what each user has been charged.
    pub(super) fn new(tree: &[Association], usage: impl Fn(usize) -> f64) -> Self {
        let standing = |(index, own): (usize, &Association)| Standing {
            shares: own.shares.into(),
            usage: usage(index),
            users: own.user.is_some().into(),
            parent: own.parent,
            place: 0,
        };
        let mut standings = Vec::from_iter(tree.iter().enumerate().map(standing));
        for (index, own) in tree.iter().enumerate().skip(1).rev() {
            standings[own.parent].usage += standings[index].usage;
            standings[own.parent].users += standings[index].users;
        }
        let member = |(index, standing): (usize, &Standing)| Member {
            level: level(standing.shares, standing.usage),
            association: index as u32,
            is_user: tree[index].user.is_some(),
            children: [0; 2],
        };
        let mut members = Vec::from_iter(standings.iter().enumerate().map(member));
        let parent = |member: &Member| tree[member.association as usize].parent;
        members[1..].sort_by(|a, b| parent(a).cmp(&parent(b)).then(b.level.total_cmp(&a.level)));
        // Parents come before their children, so they have their places by then.
        for place in 1..members.len() {
            standings[members[place].association as usize].place = place;
            let parent = standings[parent(&members[place])].place;
            let [first, past] = &mut members[parent].children;
            (*first, *past) = (if *past == 0 { place as u32 } else { *first }, place as u32 + 1);
        }
        Self { members, standings, ahead: vec![0; tree.len()], is_ranked: false, below: Vec::new() }
    }

    /// How many associations it has.
    pub(super) fn len(&self) -> usize {
        self.members.len()
    }

    /// A user's rank, from 0 to 1, as of the last [`rank_users`](Self::rank_users).
    #[inline]
    pub(super) fn factor(&self, user: usize) -> Option<f64> {
        let (ahead, users) = (self.ahead.get(user)?, self.standings[0].users);
        Some(f64::from(users - ahead) / f64::from(users))
    }

    /// Sets a user's usage, which is no less than it was. That moves it and its accounts back.
    pub(super) fn raise_usage(&mut self, user: usize, usage: f64) {
        let added = usage - std::mem::replace(&mut self.standings[user].usage, usage);
        let mut association = user;
        while association != 0 {
            let Standing { shares, usage, parent, place, .. } = self.standings[association];
            let siblings = self.members[self.standings[parent].place].children();
            self.lower(place, level(shares, usage), siblings);
            self.standings[parent].usage += added;
            association = parent;
        }
    }

    fn lower(&mut self, mut place: usize, level: f64, siblings: Range<usize>) {
        self.is_ranked &= !self.has_tie(place, &siblings);
        self.members[place].level = level;
        while place + 1 < siblings.end && self.members[place + 1].level > level {
            self.is_ranked &= !self.has_tie(place + 1, &siblings);
            self.members.swap(place, place + 1);
            let [passing, passed] = [place, place + 1].map(|place| {
                let standing = &mut self.standings[self.members[place].association as usize];
                standing.place = place;
                standing.users.cast_signed()
            });
            if self.is_ranked {
                self.move_back(place, -passed);
                self.move_back(place + 1, passing);
            }
            place += 1;
        }
        self.is_ranked &= !self.has_tie(place, &siblings);
    }

    fn has_tie(&self, place: usize, siblings: &Range<usize>) -> bool {
        let ties = |other| {
            siblings.contains(&other) && self.members[other].level == self.members[place].level
        };
        ties(place - 1) || ties(place + 1)
    }

    /// Puts so many more users ahead of a member's.
    fn move_back(&mut self, place: usize, by: i32) {
        self.below.push(place..place + 1);
        while let Some(places) = self.below.pop() {
            for member in &self.members[places] {
                if member.is_user {
                    let ahead = &mut self.ahead[member.association as usize];
                    *ahead = ahead.saturating_add_signed(by);
                } else {
                    self.below.push(member.children());
                }
            }
        }
    }

    /// Brings the ranks up to date. All the users of an account that has had less than its share come
    /// before those of a sibling that has had more.
    pub(super) fn rank_users(&mut self) {
        if std::mem::replace(&mut self.is_ranked, true) {
            return;
        }
        let (own, mut ranked, mut ahead) = (self.members.len(), 0, 0);
        // Each is the siblings that are left, and whether their first tie with the users just before.
        let mut stack = vec![(0..1, false)];
        while let Some((mut left, mut shares_rank)) = stack.pop() {
            while let [first, rest @ ..] = &self.members[left.clone()] {
                let tied = 1 + rest.iter().take_while(|other| other.level == first.level).count();
                let tied = left.start..left.start + tied;
                left.start = tied.end;
                if !shares_rank {
                    ahead = ranked;
                }
                let mut has_children = false;
                for member in &self.members[tied.clone()] {
                    if member.is_user {
                        self.ahead[member.association as usize] = ahead;
                        (ranked, shares_rank) = (ranked + 1, true);
                    }
                    has_children |= !member.children().is_empty();
                }
                if has_children {
                    stack.push((left, false));
                    left = self.children_of(tied);
                } else {
                    shares_rank = false;
                }
            }
        }
        self.members.truncate(own);
    }

    /// The children of accounts that tie are ranked together, in a copy after the members.
    fn children_of(&mut self, tied: Range<usize>) -> Range<usize> {
        if tied.len() == 1 {
            return self.members[tied.start].children();
        }
        let first = self.members.len();
        for at in tied {
            let (children, first) = (self.members[at].children(), self.members.len());
            self.members.extend_from_within(children);
            let of = |member: &Member| self.standings[member.association as usize];
            // The account's own total has been rounded otherwise, which would break its children's ties.
            let usage: f64 = self.members[first..].iter().map(|child| of(child).usage).sum();
            let shares: f64 = self.members[first..].iter().map(|child| of(child).shares).sum();
            // Cousins compare by their parts of their own siblings' shares and usage.
            for child in self.members[first..].iter_mut().filter(|_| usage > 0.0) {
                child.level = level(of(child).shares * usage, of(child).usage * shares);
            }
        }
        self.members[first..].sort_by(|a, b| b.level.total_cmp(&a.level));
        first..self.members.len()
    }
}

impl Member {
    fn children(&self) -> Range<usize> {
        self.children[0] as usize..self.children[1] as usize
    }
}

#[cfg(test)]
mod tests {
    use rand::{Rng, SeedableRng};
    use rand_pcg::Pcg64Mcg;

    use super::*;
    use crate::Machine;
    use crate::site::{self, NodeGroup, Site, User};

    fn random_tree(random: &mut Pcg64Mcg) -> Vec<Association> {
        let mut site = Site::default().with_nodes(NodeGroup::new("n1", 1));
        let some_account = |random: &mut Pcg64Mcg, below: u32| {
            random.random_range(0..=below).checked_sub(1).map(|number| format!("a{number}"))
        };
        for number in 0..8 {
            let mut account = site::Account::new(format!("a{number}"));
            (account.parent, account.shares) =
                (some_account(random, number), random.random_range(0..3));
            site.accounts.push(account);
        }
        for number in 0..20 {
            let mut user = User::new(format!("u{number}"), some_account(random, 8));
            user.shares = random.random_range(0..3);
            site.users.push(user);
        }
        Machine::new(&site).unwrap().0.accounts.associations.clone()
    }

    #[test]
    fn the_only_users_of_accounts_that_tie_rank_alike_whatever_they_have_used() {
        let mut site = Site::default().with_nodes(NodeGroup::new("n1", 1));
        for name in ["a", "b"] {
            site.accounts.push(site::Account { shares: 0, ..site::Account::new(name) });
            site.users.push(User::new(name, Some(name.into())));
        }
        let tree = &Machine::new(&site).unwrap().0.accounts.associations.clone();
        let users = Vec::from_iter((0..tree.len()).filter(|&index| tree[index].user.is_some()));
        let (random, mut levels) = (&mut Pcg64Mcg::seed_from_u64(0), Levels::new(tree, |_| 0.0));
        let mut usage = [1e-9; 2];
        for _ in 0..200 {
            for (usage, &user) in usage.iter_mut().zip(&users) {
                *usage *= random.random_range(1.0..9.0);
                levels.raise_usage(user, *usage);
            }
            levels.rank_users();
            assert_eq!(levels.factor(users[0]), levels.factor(users[1]));
        }
    }

    /// Slurm's recursion, from the usage alone.
    struct Plainly<'a> {
        tree: &'a [Association],
        usage: &'a [f64],
        /// For each user, how many are ahead of it and of those that it ties with.
        ahead: Vec<Option<usize>>,
    }

    impl Plainly<'_> {
        fn children(&self, of: usize) -> impl Iterator<Item = usize> {
            (1..self.tree.len()).filter(move |&index| self.tree[index].parent == of)
        }

        fn usage(&self, of: usize) -> f64 {
            self.usage[of] + self.children(of).map(|child| self.usage(child)).sum::<f64>()
        }

        /// The numbers are small and whole, so that one division keeps their ties.
        fn level(&self, of: usize) -> f64 {
            let (parent, shares) = (self.tree[of].parent, |of: usize| self.tree[of].shares);
            let all: u32 = self.children(parent).map(shares).sum();
            match (f64::from(shares(of)), self.usage(of)) {
                (0.0, _) => 0.0,
                (_, 0.0) => f64::INFINITY,
                (shares, usage) => shares * self.usage(parent) / (f64::from(all) * usage),
            }
        }

        fn visit(&mut self, tied: &[usize], mut rank: Option<usize>) {
            for &user in tied.iter().filter(|&&index| self.tree[index].user.is_some()) {
                self.ahead[user] = Some(*rank.get_or_insert(self.ahead.iter().flatten().count()));
            }
            let mut below = Vec::from_iter(tied.iter().flat_map(|&account| self.children(account)));
            below.sort_by(|&a, &b| self.level(b).total_cmp(&self.level(a)));
            let levels = Vec::from_iter(below.iter().map(|&index| (self.level(index), index)));
            for tied in levels.chunk_by(|a, b| a.0 == b.0) {
                self.visit(&Vec::from_iter(tied.iter().map(|one| one.1)), rank.take());
            }
        }
    }

    #[test]
    fn users_rank_as_they_would_if_the_whole_tree_were_walked_anew() {
        let mut kept_up = 0;
        for seed in 0..60 {
            let random = &mut Pcg64Mcg::seed_from_u64(seed);
            let tree = &random_tree(random);
            let users = Vec::from_iter((0..tree.len()).filter(|&index| tree[index].user.is_some()));
            let mut usage = vec![0.0; tree.len()];
            let mut levels = Levels::new(tree, |_| 0.0);
            for step in 0..80 {
                let user = users[random.random_range(0..users.len())];
                usage[user] += f64::from(random.random_range(1..[3, 300][seed as usize % 2]));
                levels.raise_usage(user, usage[user]);
                if step % 30 == 29 {
                    levels = Levels::new(tree, |index| usage[index]);
                }
                kept_up += usize::from(levels.is_ranked);
                levels.rank_users();

                let mut plainly = Plainly { tree, usage: &usage, ahead: vec![None; tree.len()] };
                plainly.visit(&[0], None);
                for &user in &users {
                    let behind = users.len() - plainly.ahead[user].unwrap();
                    assert_eq!(
                        levels.factor(user),
                        Some(behind as f64 / users.len() as f64),
                        "seed {seed}"
                    );
                }
            }
        }
        assert!(kept_up > 300, "{kept_up}");
    }
}
