//! The case study, which reproduces the paper's Table 1.

use std::collections::VecDeque;
use std::f64::consts::TAU;

use plugsync::model::{DVec3, Random, Seed};
use plugsync::rand::RngExt;
use plugsync_study::SampleStats;

use crate::support::{Sandbox, project};

#[test]
fn the_committed_results_are_what_the_case_study_gives() {
    let sandbox = Sandbox::with_stock_files();
    insta::assert_snapshot!(sandbox.ok("run case-study.ron").replace('\\', "/"));
    // If this fails, run the README's first command, and update the figures in the docs.
    sandbox.assert_same_files("results/case-study", project("results/case-study").to_str().unwrap());
}

/// An independent model of the villager and its viewer: one plain loop that shares no code with the product.
fn modelled_fidelity(scheme: &str, (mean_s, sd_s): (f64, f64), random: &mut Random) -> f64 {
    let [frame_phase, send_phase, view_phase] = [9.0, 2.0, 10.7].map(|hz| random.random::<f64>() / hz);
    let server_at = |time: f64| {
        let along = 100.0 * (frame_phase + ((time - frame_phase) * 9.0).floor() / 9.0).max(0.0) % 3200.0;
        let corners = [DVec3::ZERO, DVec3::X, DVec3::X + DVec3::Y, DVec3::Y, DVec3::ZERO];
        let (from, to) = (corners[(along / 800.0) as usize], corners[(along / 800.0) as usize + 1]);
        (from * 800.0 + (to - from) * (along % 800.0), (to - from) * 100.0)
    };
    let mut normal =
        || (-2.0 * libm::log(1.0 - random.random::<f64>())).sqrt() * libm::cos(TAU * random.random::<f64>());
    let sends = (0..600).map(|number| send_phase + f64::from(number) / 2.0);
    let mut events: Vec<_> = sends.map(|sent| (sent + (mean_s + sd_s * normal()).max(0.0), Some(sent))).collect();
    events.extend((0..3210).map(|frame| (view_phase + f64::from(frame) / 10.7, None)));
    events.sort_by(|a, b| a.0.total_cmp(&b.0));

    let (mut origin, mut heading, mut since, mut newest) = (DVec3::NAN, DVec3::ZERO, 0.0, -1.0);
    let (mut delays, mut errors) = (VecDeque::new(), Vec::new());
    for (now, sent) in events {
        let shown = origin + heading * (now - since);
        let Some(sent) = sent else {
            errors.extend((now >= 5.0).then(|| shown.distance(server_at(now).0)));
            continue;
        };
        delays.push_front(now - sent);
        delays.truncate(16);
        if sent > newest {
            let ((position, velocity), latency) = (server_at(sent), delays.iter().sum::<f64>() / delays.len() as f64);
            (origin, heading) = match scheme {
                "non-predictive" => (position, DVec3::ZERO),
                "predictive" => (position, velocity),
                _ if shown.distance(position) <= 100.0 * latency => (shown, velocity),
                _ => (position + velocity * latency, velocity),
            };
            (since, newest) = (now, sent);
        }
    }
    errors.iter().sum::<f64>() / errors.len() as f64
}

#[test]
fn fidelity_agrees_with_a_separate_model() {
    let sandbox = Sandbox::with_stock_files();
    sandbox.ok("run case-study.ron --replications 200 --no-plots --out out");
    let (summary, mut random) = (sandbox.summary("out"), Seed::new(1).random());
    for scheme in ["non-predictive", "predictive", "optimized"] {
        for (network, delay) in [("none", (0.0, 0.0)), ("low", (0.1, 0.01)), ("medium", (0.5, 0.1))] {
            let model = (0..200)
                .map(|_| modelled_fidelity(scheme, delay, &mut random))
                .collect::<SampleStats>()
                .estimate()
                .unwrap();
            let ours = summary.row(&[scheme, network, "fidelity"]);
            let (mean, margin) = (ours[0].unwrap(), ours[2].unwrap() - ours[0].unwrap());
            // The sum of the two margins is 2.8 standard errors of the difference.
            assert!(
                (mean - model.mean).abs() < margin + model.margin.unwrap(),
                "{scheme} on {network}: {mean} against {model:?}"
            );
        }
    }
}
