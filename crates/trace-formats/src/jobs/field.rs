use std::fmt;

/// Something about a job that a column can hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Field {
    /// The job's id. Without it, jobs are numbered by their rows.
    Id,
    /// When it was submitted.
    Submit,
    /// When it started.
    Start,
    /// When it ended.
    End,
    /// How long it waited. Without it, the time from submission to start.
    Wait,
    /// How long it ran. Without it, the time from start to end.
    Runtime,
    /// The time limit that was asked for.
    RequestedTime,
    /// The processors that were asked for.
    Procs,
    /// The processors that it had, which stand in where the request is unknown.
    AllocatedProcs,
    /// The number of nodes, by which memory for each node is multiplied.
    Nodes,
    /// The number of GPUs.
    Gpus,
    /// The memory that was asked for.
    Memory,
    /// Slurm's list of resources, such as `cpu=4,mem=8G,gres/gpu=1`.
    Tres,
    /// Slurm's list of generic resources, such as `gpu:2`.
    Gres,
    /// Who submitted it.
    User,
    /// The account, project or group.
    Account,
    /// The queue or partition.
    Queue,
    /// The quality of service.
    Qos,
    /// The job's name or program.
    Name,
    /// How it ended.
    Status,
    /// The grid site that it came from.
    Origin,
    /// The grid site or cluster that it ran on.
    Site,
}

impl Field {
    /// Every field.
    pub const ALL: &[Self] = &[
        Self::Id,
        Self::Submit,
        Self::Start,
        Self::End,
        Self::Wait,
        Self::Runtime,
        Self::RequestedTime,
        Self::Procs,
        Self::AllocatedProcs,
        Self::Nodes,
        Self::Gpus,
        Self::Memory,
        Self::Tres,
        Self::Gres,
        Self::User,
        Self::Account,
        Self::Queue,
        Self::Qos,
        Self::Name,
        Self::Status,
        Self::Origin,
        Self::Site,
    ];

    /// What options and messages call it.
    pub const fn key(self) -> &'static str {
        match self {
            Self::Id => "job_id",
            Self::Submit => "submit",
            Self::Start => "start",
            Self::End => "end",
            Self::Wait => "wait",
            Self::Runtime => "runtime",
            Self::RequestedTime => "requested_time",
            Self::Procs => "procs",
            Self::AllocatedProcs => "allocated_procs",
            Self::Nodes => "nodes",
            Self::Gpus => "gpus",
            Self::Memory => "memory",
            Self::Tres => "tres",
            Self::Gres => "gres",
            Self::User => "user",
            Self::Account => "account",
            Self::Queue => "queue",
            Self::Qos => "qos",
            Self::Name => "name",
            Self::Status => "status",
            Self::Origin => "origin",
            Self::Site => "site",
        }
    }

    /// The usual names of its column, in lower case and without punctuation, in groups.
    ///
    /// The first group that a header has is used. Two columns of one group are ambiguous.
    pub fn names(self) -> impl Iterator<Item = impl Iterator<Item = &'static str> + Clone> {
        let groups = match self {
            Self::Id => "jobid, jobidraw, jobnumber, jobno, jobnum, idjob, job, id",
            Self::Submit => {
                "submit submittime submitted submittedat submittedtime submission \
                 submissiontime submittimestamp timesubmit subtime, submitdate submissiondate, \
                 arrival arrivaltime queuedat queuedtimestamp, qtime"
            }
            Self::Start => {
                "start starttime started startedat startingtime starttimestamp timestart, \
                 startdate"
            }
            Self::End => {
                "end endtime ended endedat endtimestamp timeend finish finishtime finished \
                 finishedat completiontime, enddate"
            }
            Self::Wait => "wait waittime waitingtime queuewait queuewaittime",
            Self::Runtime => {
                "runtime elapsed elapsedtime duration executiontime exectime actualruntime \
                 runduration walltimeused usedwalltime wallclockused resourcesusedwalltime, \
                 elapsedraw"
            }
            Self::RequestedTime => {
                "requestedtime reqtime timereq timerequested timelimit requestedruntime \
                 requestedwalltime reqwalltime walltimereq walltimerequested walltimelimit \
                 wallclockreq wallclocklimit resourcelistwalltime, timelimitraw, timelimitr"
            }
            Self::Procs => {
                "reqcpus reqprocs reqnprocs reqcores cpusreq coresreq procsreq processorsreq \
                 requestedcpus requestedcores requestedprocs requestedprocessors cpusrequested \
                 coresrequested requestednumberofprocessors requestednumberofresources \
                 resourcelistncpus"
            }
            Self::AllocatedProcs => {
                "procs nprocs numprocs processors numprocessors cpus ncpus numcpus cpunum \
                 cpucount cores ncores numcores corecount slots, alloccpus cpusalloc \
                 allocatedcpus allocatedcores allocatedprocs allocatedprocessors \
                 numberofallocatedprocessors coresused processorsused"
            }
            Self::Nodes => {
                "reqnodes, nodesreq, nnodes, allocnodes, numnodes, nodenum, nodecount, nodes"
            }
            Self::Gpus => "reqgpus, gpusreq, requestedgpus, gpus, ngpus, numgpus, gpunum, gpucount",
            Self::Memory => {
                "reqmem, reqmemory, memreq, memoryreq, requestedmem, requestedmemory, \
                 memrequested, memoryrequested, mempercpu"
            }
            Self::Tres => "reqtres, tresreq, alloctres, tresalloc",
            Self::Gres => "reqgres, gres, allocgres",
            Self::User => "user, username, userid, owner, iduser, uid",
            Self::Account => {
                "account, project, group, groupname, groupid, projectname, projectid, gid"
            }
            Self::Queue => "queue, queuename, queueid, queuenumber, qname, partition",
            Self::Qos => "qos",
            Self::Name => "jobname, name, executable, executableid, application",
            Self::Status => "state, jobstate, status, jobstatus",
            Self::Origin => "origsiteid, origin",
            Self::Site => "lastrunsiteid, site, cluster",
        };
        groups.split(", ").map(|group| group.split(' '))
    }
}

impl fmt::Display for Field {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.key())
    }
}
