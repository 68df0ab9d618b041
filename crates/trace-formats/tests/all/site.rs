//! Descriptions of sites, and Slurm's configuration.

use std::io::{self, Read};

use predict_core::jobs::Seconds;
use sched_sim::site::Site;
use trace_formats::Error;
use trace_formats::site::{self, SlurmConfig};

const CONF: &str = "# A comment
ClusterName=lab AccountingStorageEnforce=limits
SelectType=select/cons_tres SelectTypeParameters=CR_Core_Memory,CR_LLN
DefMemPerCPU=2000
SchedulerParameters=bf_window=120,bf_continue,bf_interval=10,assoc_limit_stop
prioritytype = priority/multifactor
PriorityWeightAge=1000   # and another
PriorityDecayHalfLife=1-12
PreemptType=preempt/qos
Include %c-nodes.conf
NodeSet=accelerated Feature=fast
PartitionName=DEFAULT MaxTime=12:00:00
PartitionName=cpu Nodes=c[9-10],c2 Default=YES \\
    TRESBillingWeights=\"CPU=1.0,Mem=0.25G\"
  PartitionName=gpu Nodes=accelerated OverSubscribe=EXCLUSIVE MaxTime=UNLIMITED PriorityTier=3 QOS=part
";
const NODES: &str = "NodeName=DEFAULT Sockets=2 CoresPerSocket=4 ThreadsPerCore=2 RealMemory=65536
NodeName=g1 Gres=gpu:a100:4,bandwidth:no_consume:4G Features=fast Weight=5
NodeName=c[9-10]
NodeName=c2
";
const ASSOCIATIONS: &str =
    "Cluster|Account|User|Partition|Share|GrpJobs|GrpTRES|MaxJobs|MaxWall|GrpTRESMins
lab|root|||1|||||
lab| root|root||1|||||
lab| science|||70||cpu=96,mem=1T,license/x=2|||cpu=5000
lab|  bio|||2|8||4||
lab|   bio|ada||1|||4||
lab|   bio|bob||3|||1|01:00:00|
lab| teaching|||5|||||
other|root|||1|||||
";
const QOS: &str = "Name|Priority|Flags|UsageFactor|MaxTRESPU|MaxJobsPU
normal|0||1.000000||
part|10|NoReserve|2.000000|gres/gpu=2|
";

fn configure(conf: &str, associations: &str, qos: &str) -> Result<Site, Error> {
    let include = &mut |name: &str| match name {
        "lab-nodes.conf" => Ok(Box::new(NODES.as_bytes()) as Box<dyn Read>),
        "itself" => Ok(Box::new(&b"Include itself"[..]) as Box<dyn Read>),
        _ => Err(io::ErrorKind::NotFound.into()),
    };
    let mut config = SlurmConfig::default();
    config.add_conf("slurm.conf", conf.as_bytes(), include)?;
    config.add_associations("associations", associations.as_bytes())?;
    config.add_qos("qos", qos.as_bytes())?;
    Ok(config.finish()?.site().clone())
}

fn toml(site: &Site) -> String {
    let mut text = Vec::new();
    site::write(&mut text, site).unwrap();
    String::from_utf8(text).unwrap()
}

#[test]
fn a_configuration_becomes_a_description_that_reads_back() {
    let site = configure(CONF, ASSOCIATIONS, QOS).unwrap();
    let text = toml(&site);
    for part in [
        "[[nodes]]\nnames = \"c[2,9-10]\"\ncpus = 16\nthreads_per_core = 2\nmemory = \"64G\"\n",
        "resources = { \"gpu:a100\" = 4 }\nunconsumed = { bandwidth = 4294967296 }\nfeatures = [\"fast\"]\nweight = 5\n",
        "default = true\nmax_time = \"12h\"\nmemory_per_cpu = \"2000M\"\nbilling = { cpu = 1.0, mem = 0.25 }\n",
        "name = \"gpu\"\nnodes = \"g1\"\nexclusive = true\nmemory_per_cpu = \"2000M\"\ntier = 3\nqos = \"part\"\n",
        "backfill_interval = \"10s\"",
        "backfill_window = \"2h\"",
        "age = 1000\nmax_age = \"7d\"\nhalf_life = \"36h\"",
        "usage_factor = 2.0\nlimits.per_user = { gpu = 2 }\n",
        "shares = 70\nlimits.total = { cpu = 96, mem = \"1T\" }\n",
        "name = \"bio\"\nparent = \"science\"\nshares = 2\nusers = [\"ada\"]\nlimits.total = { jobs = 8 }\nlimits.per_user = { jobs = 4 }\n",
        "name = \"teaching\"\nshares = 5\n",
        "account = \"bio\"\nshares = 3\nlimits.per_user = { jobs = 1 }\nlimits.max_time = \"1h\"\n",
    ] {
        assert!(text.contains(part), "{part}\nis not in\n{text}");
    }
    let expected = [
        "SelectTypeParameters=CR_LLN",
        "SchedulerParameters=assoc_limit_stop",
        "Flags=NoReserve of QOS part",
        "GrpTRESMins=cpu=5000 of account science",
        "GrpTRES license/x=2 of account science",
    ];
    assert_eq!(site.not_modelled, expected);
    assert_eq!(site::read(text.as_bytes()).unwrap().site(), &site);
    assert_eq!(configure(&CONF.replace('\n', "\r\n"), ASSOCIATIONS, QOS).unwrap(), site);
}

#[test]
fn a_tree_that_is_not_indented_is_guessed_and_said_to_be() {
    let [flat, tree] = [&ASSOCIATIONS.replace(' ', ""), ASSOCIATIONS]
        .map(|rows| configure(CONF, rows, QOS).unwrap());
    assert_eq!(flat.accounts, tree.accounts);
    assert!(
        flat.not_modelled.iter().any(|note| note.contains("bio is guessed to be under science"))
    );
}

#[test]
fn limits_that_slurm_does_not_enforce_are_dropped() {
    let site =
        configure(&format!("{CONF}AccountingStorageEnforce=associations"), ASSOCIATIONS, QOS)
            .unwrap();
    assert!(!toml(&site).contains("limits."));
    let without = |instead| {
        let conf = CONF.replace("AccountingStorageEnforce=limits", instead);
        toml(&configure(&conf, ASSOCIATIONS, QOS).unwrap())
    };
    assert_eq!(without("AccountingStorageType=accounting_storage/slurmdbd"), toml(&site));
    assert!(without("").contains("limits.") && without("").contains("taken to be enforced"));
}

#[test]
fn what_holds_for_one_partition_or_moment_is_listed_and_not_spread() {
    let conf = "AccountingStorageEnforce=safe\nNodeName=n[1-2] State=DRAIN\n\
        PartitionName=p Nodes=ALL TRESBillingWeights=CPU=1,License/x=2";
    let rows = "Account|User|Partition|MaxWall\na|||\na|u|debug|00:30:00\na|v|debug|00:30:00\na|v||01:00:00";
    let site = configure(conf, rows, "Name|Flags\nlong|DenyOnLimit,PartitionTimeLimit").unwrap();
    assert_eq!(site.accounts[0].users, ["u"]);
    assert_eq!(site.users[0].limits.max_time, Some(Seconds::HOUR));
    assert!(site.qos[0].overrides_partition_time);
    let listed = site.not_modelled.join("\n");
    for part in ["n[1-2] are down", "license/x of partition p", "u in a for partition debug"] {
        assert!(listed.contains(part), "{listed}");
    }
}

#[test]
fn scontrol_gives_the_same_as_the_file() {
    let shown = "Configuration data as of 2024-03-04T08:00:00
DefMemPerNode           = UNLIMITED
OverTimeLimit           = 0 min
PreemptType             = preempt/none
PriorityFlags           = \nPriorityMaxAge          = 00:20:00
PriorityWeightTRES      = (null)
SchedulerParameters     = bf_interval=10,bf_window=60
SelectType              = select/cons_tres
SelectTypeParameters    = CR_CORE_MEMORY

Slurmctld(primary) at head is UP
NodeName=h1 Arch=x86_64 CoresPerSocket=12
   CPUAlloc=16 CPUEfctv=24 CPUTot=24 CPULoad=4.59
   Gres=gpu:h100:4(S:0,1)
   OS=Linux 6.1 #1 SMP Tue Jan  1
   RealMemory=192000 AllocMem=32000 Sockets=2 Boards=1
   State=MIXED ThreadsPerCore=1 Weight=20

NodeName=h2 CoresPerSocket=12 CPUTot=24 Gres=gpu:h100:4 OS=Linux #1 SMP RealMemory=192000 Sockets=2 Weight=20
PartitionName=gpu
   AllowGroups=ALL AllowAccounts=ALL AllowQos=ALL
   AllocNodes=ALL Default=YES QoS=N/A
   MaxNodes=UNLIMITED MaxTime=1-00:00:00 LLN=NO MaxCPUsPerNode=UNLIMITED
   Nodes=h[1-2]
   State=UP TotalCPUs=48 SelectTypeParameters=NONE OverSubscribe=NO
";
    let file = "SelectType=select/cons_tres\nPriorityMaxAge=20\nSchedulerParameters=bf_interval=10,bf_window=60
NodeName=h[1-2] CPUs=24 RealMemory=192000 Gres=gpu:h100:4 Weight=20
PartitionName=gpu Nodes=h[1-2] Default=YES MaxTime=1-0";
    let [shown, file] =
        [shown, file].map(|conf| configure(conf, "Account|User", "Name|Priority").unwrap());
    assert_eq!((&shown, shown.priority.max_age), (&file, Seconds::MINUTE * 20));
}

#[test]
fn a_fault_in_a_configuration_gives_its_line() {
    for (second, expected) in [
        ("NodeName=b1 CPUs=many", "CPUs: expected a whole number, found \"many\" (in slurm.conf)"),
        ("NodeName=b[1-99999999]", "at most 1,000,000 names"),
        ("NodeName=a1", "each node once"),
        ("NodeName=b1 CPUz=64", "a setting of a node, such as CPUs or RealMemory, found \"CPUz\""),
        ("PartitionName=p Nodes=b7", "the name of a node, found \"b7\""),
        ("PartitionName=p Nodes=a1 MaxTime=1:2:3:4", "MaxTime: expected minutes"),
        ("SchedulerParameters=bf_window=soon", "bf_window: expected a whole number"),
        ("what is this", "expected KEY=VALUE"),
        ("Include missing", "cannot include \"missing\""),
    ] {
        let error = configure(&format!("NodeName=a1\n{second}"), "Account|User", "Name|Priority")
            .unwrap_err();
        assert!(error.line() == Some(2) && error.to_string().contains(expected), "{error}");
    }
    let refusal = |conf, associations| configure(conf, associations, QOS).unwrap_err().to_string();
    assert!(refusal("Include itself", ASSOCIATIONS).contains("does one include itself?"));
    assert!(
        refusal("NodeName=a1", ASSOCIATIONS)
            .contains("line 9: expected the associations of one cluster")
    );
    assert!(refusal(CONF, "   Account   User\n").contains("--parsable2"));
}

#[test]
fn a_description_takes_what_people_type_and_a_fault_gives_its_line() {
    let nodes = "[[nodes]]\nnames = \"n[1-2]\"\ncpus = 4\n";
    let typed = format!(
        "\u{feff}{nodes}memory = \"1.5 GiB\"\n[[outages]]\nnodes = \"n1\"\nfrom = 2023-11-14T23:13:20+01:00\nuntil = 1700000060\n"
    );
    let machine = site::read(typed.as_bytes()).unwrap();
    let site = machine.site();
    assert_eq!(
        (site.nodes[0].memory, site.outages[0].from.whole()),
        (Some(3 << 29), 1_700_000_000)
    );
    assert_eq!(site::read(toml(site).as_bytes()).unwrap().site(), site);

    for (rest, line, expected) in [
        ("memory = 64000", 4, "expected a size"),
        ("gpus = 4", 4, "unknown field `gpus`, expected one of"),
        ("cpus = 4", 4, "duplicate key"),
        ("[scheduler]\ninterval = 60", 5, "a length of time"),
        ("[priority]\nperiod = \"0s\"", 4, "period to be from a second"),
        ("\n[[partitions]]\nname = \"p\"\nnodes = \"n3\"", 5, "the name of a node"),
        ("[[nodes]]\nnames = \"m[1-2000000]\"\ncpus = 1", 4, "at most 1,000,000"),
        (
            "[[qos]]\nname = \"q\"\nlimits.total = { cpus = 1 }",
            4,
            "a limit on jobs, node, billing, cpu, mem",
        ),
        (
            "[[partitions]]\nname = \"p\"\nnodes = \"n1\"\nbilling = { gpus = 3.0 }",
            4,
            "a cost of cpu, mem",
        ),
        ("[[accounts]]\nname = \"a\"\nparent = \"a\"", 4, "listed earlier"),
    ] {
        let error = site::read(format!("{nodes}{rest}").as_bytes()).unwrap_err();
        assert!(error.line() == Some(line) && error.to_string().contains(expected), "{error}");
    }
}

#[test]
fn a_site_factor_reads_back_and_its_strength_is_checked() {
    let text = "[[nodes]]\nnames = 'a'\ncpus = 4\n[priority]\nsite_factor = { form = 'brevity', strength = 3 }\n";
    let machine = site::read(text.as_bytes()).unwrap();
    assert_eq!(machine.site().priority.factor_rule().to_string(), "brevity at strength 3");
    assert_eq!(site::read(toml(machine.site()).as_bytes()).unwrap().site(), machine.site());
    assert!(site::read(text.replace("= 3", "= nan").as_bytes()).is_err());
}

#[test]
fn reservations_are_read_and_what_is_not_modelled_of_them_is_listed() {
    let conf = "NodeName=n[1-4] CPUs=4\nPartitionName=all Nodes=ALL\n\
        ReservationName=upkeep StartTime=1000 EndTime=2000 Duration=00:16:40\n   Nodes=n[1-2] Flags=MAINT,WEEKLY\n\n\
        ReservationName=flexible StartTime=1000 EndTime=2000\n   Nodes=n3 Flags=FLEX\n\n\
        ReservationName=broken StartTime=soon EndTime=2000\n   Nodes=n4\n";
    let site = configure(conf, "Account|User\n", QOS).unwrap();
    let found =
        Vec::from_iter(site.reservations.iter().map(|it| (&*it.name, it.from.whole(), it.every)));
    assert_eq!(found, [("upkeep", 1_000, Some(Seconds::DAY * 7)), ("flexible", 1_000, None)]);
    let listed = site.not_modelled.join("\n");
    assert!(
        listed.contains("FLEX of reservation flexible") && listed.contains("reservation broken"),
        "{listed}"
    );
    assert_eq!(site::read(toml(&site).as_bytes()).unwrap().site(), &site);
}
