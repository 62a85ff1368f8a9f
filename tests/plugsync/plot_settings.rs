//! An experiment's `plots`: formats, size, labels and logarithmic axes.

use std::fs;

use crate::support::svg::{BLUE, circles, texts, words};
use crate::support::{Game, Sandbox, assert_near};

/// Runs one scheme on one network, unless `fields` names other schemes or networks.
fn plotted(fields: &str) -> Sandbox {
    let networks = if fields.contains("networks:") { "" } else { r#"networks: {"none": "none"},"# };
    let sandbox = Game::default().in_experiment(&format!("{networks} {fields}"));
    sandbox.ok("run e.ron --out out");
    sandbox
}

fn complaint(plots: &str) -> String {
    let sandbox = Sandbox::with_stock_files();
    sandbox.write("e.ron", format!("Experiment(name: \"e\", architecture: \"villager.ron\", plots: Plots(\n{plots}))"));
    sandbox.refused("check e.ron")
}

/// The first four numbers that follow `words` in a file.
fn numbers_after(file: &[u8], words: &str) -> Vec<f64> {
    let text = String::from_utf8_lossy(file);
    let rest = text.split_once(words).unwrap().1.split(|it: char| !it.is_ascii_digit() && it != '.');
    rest.filter_map(|word| word.parse().ok()).take(4).collect()
}

#[test]
fn every_format_has_the_size_that_was_asked_for_and_the_same_bytes_each_time() {
    let sandbox = plotted("plots: Plots(formats: [Pdf, Png, Svg], width_mm: 101.6, dpi: 150)");
    let file =
        |folder: &str, format: &str| fs::read(sandbox.path(&format!("{folder}/plots/fidelity.{format}"))).unwrap();
    let (svg, png, pdf) = (file("out", "svg"), file("out", "png"), file("out", "pdf"));
    assert!(svg.starts_with(b"<svg width=\"101.6mm\"") && png.starts_with(b"\x89PNG") && pdf.starts_with(b"%PDF"));

    // 101.6 mm are 4 inches.
    let inches_high = numbers_after(&svg, "height=")[0] / 25.4;
    let [across, down] = [16, 20].map(|at| f64::from(u32::from_be_bytes(png[at..at + 4].try_into().unwrap())));
    assert!(across == 600.0 && (down - 150.0 * inches_high).abs() < 1.0, "{across} by {down}");
    let page = numbers_after(&pdf, "/MediaBox");
    assert_near(page[2], 4.0 * 72.0, 1e-4);
    assert_near(page[3], inches_high * 72.0, 1e-4);
    assert!(String::from_utf8_lossy(&pdf).contains("+DejaVuSans"), "the font is not embedded");

    sandbox.ok("run out/experiment.ron --jobs 1 --out again");
    assert!(png == file("again", "png") && pdf == file("again", "pdf"));
    let names = sandbox.files("out/plots").into_keys();
    let counts =
        ["svg", "png", "pdf"].map(|format| sandbox.files("out/plots").keys().filter(|it| it.ends_with(format)).count());
    assert_eq!(counts, [names.len() / 3; 3]);
}

#[test]
fn text_has_its_size_in_print_whatever_the_width() {
    for (width, font) in [(84.0, 8.0), (240.0, 14.0)] {
        let sandbox = plotted(&format!("plots: Plots(width_mm: {width}, font_pt: {font}, titles: false)"));
        let svg = sandbox.read("out/plots/error-none.svg");
        let [units, size] =
            [("viewBox=", 2), ("font-size=", 0)].map(|(at, item)| numbers_after(svg.as_bytes(), at)[item]);
        assert_near(size * width / units, font * 25.4 / 72.0, 1e-3);
        assert!(!words(&svg).contains("over time"));
    }
}

#[test]
fn a_panel_is_as_high_as_was_asked() {
    let height = |mm: u32| {
        let sandbox = plotted(&format!("plots: Plots(height_mm: {mm})"));
        numbers_after(sandbox.read("out/plots/error-none.svg").as_bytes(), "height=")[0]
    };
    assert_near(height(100) - height(60), 40.0, 1e-2);
}

#[test]
fn labels_replace_the_names_of_axes_in_every_plot() {
    let sandbox = plotted(
        r#"sweep: {"things.interval_ms": [50, 100]},
        plots: Plots(axes: {
            "fidelity": Axis(label: "Error <cm>"),
            "things.interval_ms": Axis(label: "Pace"),
            "time": Axis(label: "Zeit"),
            "x": Axis(label: "East"),
        })"#,
    );
    let plot = |name: &str| words(&sandbox.read(&format!("out/plots/{name}.svg")));
    for name in ["fidelity", "fidelity-by-things-interval_ms", "tradeoff-none"] {
        assert!(plot(name).contains("Error &lt;cm&gt;") && !plot(name).contains("world units"), "{name}");
    }
    assert!(plot("stutter-by-things-interval_ms").contains("Pace"));
    assert!(plot("error-none").contains("Zeit") && plot("path-none").contains("East"));
}

#[test]
fn a_logarithmic_axis_spaces_ratios_evenly_and_gives_zero_a_stop_of_its_own() {
    // The error of dead reckoning is the speed times the delay: here 0, 1, 10 and 100.
    let game = Game { server_hz: 1000.0, ..Game::default() };
    let sandbox = game.in_experiment(
        r#"networks: {"n": Network(delay: Constant(ms: 0))},
        sweep: {"network.delay.ms": [0, 10, 100, 1000], "server.game.behaviour.speed": [100]},
        plots: Plots(axes: {"fidelity": Axis(log: true), "network.delay.ms": Axis(log: true)})"#,
    );
    sandbox.ok("run e.ron --out out");
    let svg = sandbox.read("out/plots/fidelity-by-network-delay-ms.svg");
    let [_, zero, one, ten, hundred] = circles(&svg, BLUE)[..] else { panic!("{svg}") };
    for axis in [0, 1] {
        assert_near(hundred[axis] - ten[axis], ten[axis] - one[axis], 0.03);
    }
    let is_ticked = |text: &str, at: [f64; 2], axis: usize| {
        texts(&svg).iter().any(|(it, place)| *it == text && (place[axis] - at[axis]).abs() < 10.0)
    };
    assert!(
        is_ticked("0", zero, 0) && zero[0] < one[0] && is_ticked("1000", hundred, 0) && is_ticked("100", hundred, 1)
    );
}

#[test]
fn a_measured_zero_is_at_the_stop_and_only_zeros_make_a_linear_axis() {
    let sandbox = plotted(
        r#"schemes: {"exact": {"things": Pessimistic}, "late": {"things": NonPredictive}},
        plots: Plots(axes: {"fidelity": Axis(log: true), "missing": Axis(log: true)})"#,
    );
    let svg = sandbox.read("out/plots/fidelity.svg");
    assert!(
        words(&svg).contains("log scale")
            && texts(&svg).iter().any(|(it, at)| *it == "0" && at[0] == circles(&svg, BLUE)[0][0])
    );
    assert!(!words(&sandbox.read("out/plots/missing.svg")).contains("log scale"));
}

#[test]
fn extreme_figures_and_names_stay_on_the_sheet() {
    let name = "W".repeat(200);
    for log in [false, true] {
        let sandbox = plotted(&format!(
            r#"schemes: {{"{name}": {{}}, "中文\u{{ffff}}": {{}}}}, networks: {{"{name}": "none", "b": "low"}},
            reference: {{"{name}": {{"{name}": {{"fidelity": 1e12, "stutter": 5e-324, "missing": 1e12}},
                "b": {{"fidelity": -1e12, "stutter": -3, "missing": 1e-299}}}}}},
            plots: Plots(formats: [Svg, Pdf], width_mm: 70, height_mm: 20, axes: {{
                "fidelity": Axis(log: {log}), "stutter": Axis(log: {log}), "missing": Axis(log: {log}),
            }})"#
        ));
        for (file, svg) in sandbox.files("out/plots").iter().filter(|(file, _)| file.ends_with(".svg")) {
            let sheet = numbers_after(svg.as_bytes(), "viewBox=");
            let places = texts(svg).into_iter().map(|(_, at)| at).chain(circles(svg, ""));
            let outside =
                Vec::from_iter(places.filter(|at| (0..2).any(|axis| !(0.0..=sheet[2 + axis]).contains(&at[axis]))));
            assert!(outside.is_empty(), "{file}: {outside:?}");
        }
    }
}

#[test]
fn mistakes_are_pointed_at() {
    insta::assert_snapshot!(complaint(
        r#"formats: [Svg, Pdf, Svg],
width_mm: 18,
axes: {
    "fidelty": Axis(log: true),
    "time": Axis(log: true),
    "stutter": Axis(label: ""),
},
tradeoffs: [
    Tradeoff(x: "bytes", y: "warps_hz"),
    Tradeoff(x: "stutter", y: "stutter"),
]"#
    ));
}

#[test]
fn absurd_sizes_and_formats_are_refused() {
    let plots = ["width_mm: 1e9", "height_mm: 0", "font_pt: 500", "dpi: 100000", "formats: []", "formats: [Jpeg]"];
    insta::assert_snapshot!(plots.map(complaint).join("\n"));
}

#[test]
fn an_axis_for_a_path_that_is_no_longer_swept_is_only_a_warning() {
    let sandbox =
        Game::default().in_experiment(r#"sweep: {"seed": [1, 2]}, plots: Plots(axes: {"seed": Axis(log: true)})"#);
    let warnings = |flags: &str| {
        let output = sandbox.output(&format!("run e.ron --no-plots {flags}"));
        assert!(output.status.success());
        String::from_utf8(output.stderr).unwrap()
    };
    assert!(warnings("--seed 3").contains("`seed`, which is not swept") && !warnings("").contains("not swept"));
}
