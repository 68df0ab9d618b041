use std::fmt;

/// Declares each field with its key and the names of its column.
macro_rules! fields {
    ($($(#[$doc:meta])* $field:ident $key:literal $names:literal)*) => {
        /// Something about a job that a column can hold.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[non_exhaustive]
        pub enum Field {
            $($(#[$doc])* $field,)*
        }

        impl Field {
            /// Every field.
            pub const ALL: &[Self] = &[$(Self::$field),*];
            const TEXTS: &[(&str, &str)] = &[$(($key, $names)),*];
        }
    };
}

fields! {
    /// The job's id. Without it, jobs are numbered by their rows.
    Id "job_id" "jobid, jobidraw, jobnumber, jobno, jobnum, idjob, cobaltjobid, localjobid, \
        job, id"
    /// When it was submitted.
    Submit "submit" "submit submittime submitted submittedat submittedtime submission \
        submissiontime submittimestamp timesubmit subtime, submitdate submissiondate, arrival \
        arrivaltime queuedat queuedtimestamp, qtime"
    /// When it was first allowed to start.
    Eligible "eligible" "eligible, eligibletime, timeeligible, eligibleat, etime"
    /// How long it waited while it was allowed to start.
    EligibleWait "eligible_wait" "eligiblewait"
    /// When it started.
    Start "start" "start starttime started startedat startingtime starttimestamp timestart, \
        startdate"
    /// When it ended.
    End "end" "end endtime ended endedat endtimestamp timeend finish finishtime finished \
        finishedat completiontime, enddate"
    /// How long it waited. Without it, the time from submission to start.
    Wait "wait" "wait waittime waitingtime queuewait queuewaittime"
    /// How long it ran. Without it, the time from start to end.
    Runtime "runtime" "runtime elapsed elapsedtime duration executiontime exectime actualruntime \
        runduration walltimeused usedwalltime wallclockused resourcesusedwalltime, elapsedraw"
    /// How long it was suspended, between its start and its end.
    Suspended "suspended" "suspended, timesuspended, suspendedtime"
    /// The time limit that was asked for.
    RequestedTime "requested_time" "requestedtime reqtime timereq timerequested timelimit \
        requestedruntime requestedwalltime reqwalltime walltimereq walltimerequested \
        walltimelimit wallclockreq wallclocklimit resourcelistwalltime, timelimitraw, \
        timelimitr"
    /// The processors that were asked for.
    Procs "procs" "reqcpus reqprocs reqnprocs reqcores cpusreq coresreq procsreq processorsreq \
        requestedcpus requestedcores requestedprocs requestedprocessors cpusrequested \
        coresrequested requestednumberofprocessors requestednumberofresources resourcelistncpus, \
        numcoresreq"
    /// The processors that it held, which stand in where the request is unknown.
    AllocatedProcs "allocated_procs" "procs nprocs numprocs processors numprocessors cpus ncpus \
        numcpus cpunum cpucount cores ncores numcores corecount slots, alloccpus cpusalloc \
        allocatedcpus allocatedcores allocatedprocs allocatedprocessors \
        numberofallocatedprocessors coresused processorsused, numcoresalloc"
    /// The nodes that were asked for, which stand in where a log counts no processors.
    Nodes "nodes" "numnodesreq, reqnodes, nodesreq, nodesrequested, numnodes, nodenum, nodecount, nodes"
    /// The nodes that it held.
    AllocatedNodes "allocated_nodes" "nnodes, allocnodes, nodesalloc, allocatednodes, nodesused, \
        numnodesalloc"
    /// The number of GPUs.
    Gpus "gpus" "reqgpus, gpusreq, requestedgpus, gpusrequested, numgpusreq, gpus, ngpus, \
        numgpus, gpunum, gpucount"
    /// The memory that was asked for.
    Memory "memory" "reqmem, reqmemory, memreq, memoryreq, requestedmem, requestedmemory, \
        memrequested, memoryrequested, mempercpu"
    /// Slurm's list of resources, such as `cpu=4,mem=8G,gres/gpu=1`.
    Tres "tres" "reqtres, tresreq"
    /// The same list, of what it held.
    AllocatedTres "allocated_tres" "alloctres, tresalloc"
    /// Slurm's list of generic resources, such as `gpu:2`.
    Gres "gres" "reqgres, gresreq, gres, allocgres, gresalloc"
    /// The most memory that it, or a step of it, used.
    PeakMemory "peak_memory" "maxrss, peakmemory, resourcesusedmem"
    /// The processor time that it, or a step of it, used.
    CpuTime "cpu_time" "totalcpu, resourcesusedcput"
    /// Who submitted it.
    User "user" "user, username, userid, owner, iduser, uid, userhash, usernamegenid"
    /// The account, project or group.
    Account "account" "account, project, group, groupname, groupid, projectname, projectid, gid, \
        idgroup, accounthash, projectnamegenid"
    /// The queue or partition.
    Queue "queue" "queue, queuename, queueid, queuenumber, qname, partition"
    /// The quality of service.
    Qos "qos" "qos, idqos"
    /// The job's name or program.
    Name "name" "jobname, name, executable, executableid, application, namehash"
    /// How it ended.
    Status "status" "state, jobstate, status, jobstatus"
    /// The grid site that it came from.
    Origin "origin" "origsiteid, origin"
    /// The grid site that it ran on.
    Site "site" "lastrunsiteid, site"
    /// The cluster that it was submitted to.
    Cluster "cluster" "cluster, clustername"
    /// The number of its array, where its id does not show it.
    Array "array" "arrayjobid, idarrayjob"
    /// Its index in that array.
    ArrayIndex "array_index" "arraytaskid, idarraytask"
    /// The features that its nodes must have, as Slurm's `--constraint` gives them.
    Features "features" "constraints"
    /// The reservation that it ran in.
    Reservation "reservation" "reservation"
    /// Slurm's list of licences, such as `solver:2`.
    Licences "licences" "licenses"
    /// The command that submitted it to Slurm.
    SubmitLine "submit_line" "submitline"
}

impl Field {
    /// What options and messages call it.
    pub const fn key(self) -> &'static str {
        Self::TEXTS[self as usize].0
    }

    /// The usual names of its column, in lower case and without punctuation, in groups.
    ///
    /// The first group that a header has is used. Two columns of one group are ambiguous.
    pub fn names(self) -> impl Iterator<Item = impl Iterator<Item = &'static str> + Clone> {
        Self::TEXTS[self as usize].1.split(", ").map(|group| group.split(' '))
    }
}

impl fmt::Display for Field {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.key())
    }
}
