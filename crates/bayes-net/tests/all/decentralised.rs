use bayes_net::kert::{Agent, Bins, KertLearner};
use bayes_net::{Error, Workflow};

use crate::support::{assert_near, both_kinds, edited, linked, slice};

#[test]
fn agents_that_see_only_their_columns_assemble_the_central_model() {
    let workflow: Workflow =
        "A + max(B, C, E, F, G, H, I, J, K) + L + max(M, N) + O; resource cpu: B, M"
            .parse()
            .unwrap();
    let table = edited(&linked(&workflow, 300, 1), |at, row| row[14] += (at % 3) as f64);
    for learner in both_kinds() {
        let blueprint = learner.blueprint(&workflow, &table).unwrap();
        let (mut agents, mut response) = (Vec::new(), blueprint.response_agent());
        // Two replicas of every service, each of which learns in batches.
        for batches in [[0..1, 1..120], [120..120, 120..300]] {
            let (mut replicas, mut part) = (blueprint.agents(), blueprint.response_agent());
            for rows in batches {
                replicas.iter_mut().for_each(|agent| {
                    agent.observe(&slice(&table, agent.columns(), rows.clone())).unwrap()
                });
                part.observe(&slice(&table, table.names(), rows)).unwrap();
            }
            agents.extend(replicas);
            response.merge(&part).unwrap();
        }
        let (assembled, central) = (
            blueprint.assemble(&agents, &response).unwrap(),
            learner.fit(&workflow, &table).unwrap(),
        );
        assert_eq!(assembled.leak().probability, central.leak().probability);
        assert_near(assembled.leak().sd, central.leak().sd, 1e-12);
        let [found, expected] = [&assembled, &central]
            .map(|model| model.score(&linked(&workflow, 50, 2), 1.0).unwrap());
        assert_near(found.total(), expected.total(), 1e-8);
    }
}

#[test]
fn agents_that_do_not_belong_are_refused_and_change_nothing() {
    let workflow: Workflow = "A + B".parse().unwrap();
    let table = linked(&workflow, 100, 1);
    let agents = |learner: KertLearner| -> Vec<Agent> {
        learner.blueprint(&workflow, &table).unwrap().agents()
    };
    let mut agent = agents(KertLearner::discrete(Bins::Count(3))).remove(1);
    agent.observe(&table).unwrap();
    let before = agent.clone();
    assert!(agent.merge(&agents(KertLearner::discrete(Bins::Count(3)))[0]).is_err());
    assert!(agent.merge(&agents(KertLearner::discrete(Bins::Count(4)))[1]).is_err());
    assert!(agent.merge(&agents(KertLearner::continuous())[1]).is_err());
    assert!(agent.observe(&slice(&table, &["B".to_owned()], 0..5)).is_err());
    assert_eq!(agent, before);

    let blueprint = KertLearner::discrete(Bins::Count(3)).blueprint(&workflow, &table).unwrap();
    let error = blueprint.assemble(&[agent], &blueprint.response_agent()).unwrap_err();
    assert!(matches!(error, Error::TooFewRows { variable, .. } if variable == "A"));
}
