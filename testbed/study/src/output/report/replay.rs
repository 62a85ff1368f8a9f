//! The data for the report's replay. The types in `replay/clip.js` mirror the types here.

use std::collections::BTreeSet;
use std::io;

use plugsync_metrics::Warp;
use plugsync_workspace_model::{DVec3, Time};
use serde::Serialize;

use super::html::{SizeBudget, paragraph};
use super::scripts;
use crate::Results;
use crate::output::plots::{SeriesStyle, extent};
use crate::output::scene::TraceScene;
use crate::results::ResultCell;
use crate::sorting::{sort_by, sort_by_key};
use crate::trace::{ReaderTrace, TraceFrame, TracedPosition};

const CONTROLS: &str = include_str!("replay/controls.html");
/// The replay has the first of these lengths at which all its scenes fit the size budget.
const LENGTHS_S: [f64; 6] = [f64::INFINITY, 30.0, 20.0, 15.0, 10.0, 5.0];
/// The approximate size of a position or a warp in JSON.
const ITEM_BYTES: usize = 26;
/// Positions are quantized to whole steps, and the longer side of the world is this many steps.
const STEPS: f64 = 9999.0;

/// A scene, with times in milliseconds and positions in steps.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct ReplayClip<'r> {
    name: String,
    reader: &'r str,
    start: i64,
    end: i64,
    /// The true positions lie between zero and this.
    size: [i32; 2],
    /// The length of a step, in world units.
    step: f64,
    /// In world units.
    warp_threshold: f64,
    /// What the tracks' `warps` are called.
    mark: &'static str,
    entities: Vec<String>,
    tracks: Vec<ReplayTrack<'r>>,
}

#[derive(Serialize)]
struct ReplayTrack<'r> {
    scheme: &'r str,
    colour: String,
    /// Each frame's time, and for each entity its index in `entities`, its shown position and its true position. Either
    /// position may be absent.
    frames: Vec<(i64, Vec<[Option<i32>; 5]>)>,
    /// For each warp: the time of the first frame that shows it, the entity's index, and where the entity landed.
    warps: Vec<(i64, i32, i32, i32)>,
}

pub(super) fn section(results: &Results<'_>, budget: SizeBudget) -> io::Result<String> {
    let (study, connectors) = (results.study, results.study.connectors());
    let scenes = connectors.iter().enumerate().flat_map(|(index, name)| {
        let connector = (connectors.len() > 1).then_some(*name);
        TraceScene::all(results, index).into_iter().filter_map(move |scene| Some((connector, scene.span()?, scene)))
    });
    let scenes = Vec::from_iter(scenes);
    if scenes.is_empty() {
        return Ok(String::new());
    }

    let until = |(start, end): (Time, Time), seconds: f64| end.secs().min(start.secs() + seconds);
    let mut room = budget.bytes() / ITEM_BYTES;
    let fits = |seconds: &f64| {
        let traces = scenes.iter().flat_map(|(_, span, scene)| scene.traces.iter().map(move |(_, it)| (*span, it)));
        traces.map(|(span, trace)| items(trace, until(span, *seconds))).sum::<usize>() <= room
    };
    let seconds = LENGTHS_S.into_iter().find(fits).unwrap_or(LENGTHS_S[LENGTHS_S.len() - 1]);

    // The best scheme comes first, so that it is seen first and is the last to be dropped for lack of room.
    let ranked = results.ranked_schemes();
    let (mut clips, mut is_cut) = (Vec::new(), false);
    for (connector, span, mut scene) in scenes {
        let end = until(span, seconds);
        sort_by_key(&mut scene.traces, |(cell, _)| {
            ranked.iter().position(|scheme| *scheme == cell.indices.scheme).unwrap_or(ranked.len())
        });
        scene.traces.retain(|(_, trace)| {
            match room.checked_sub(items(trace, end)) {
                Some(left) => room = left,
                None => is_cut = true,
            }
            !is_cut
        });
        let network = format!("network {}", scene.network);
        let name = Vec::from_iter(connector.into_iter().chain(scene.workload).chain([&*network])).join(": ");
        clips.extend((!scene.traces.is_empty()).then(|| ReplayClip::new(results, &scene, name, span.0.secs(), end)));
    }

    let held = study.grid.describe(&TraceScene::point(results));
    let cut = if is_cut { " The page has no room for the later schemes and networks." } else { "" };
    let note = paragraph("note", &format!("The start of the first replication, after the warm-up{held}.{cut}"));
    if clips.is_empty() {
        return Ok(note);
    }
    // JSON has `<` only inside strings. Escaping it keeps a string from closing the script element.
    let data = serde_json::to_string(&clips)?.replace('<', "\\u003c");
    let mark =
        if study.is_measured() { "jump is a step that is off" } else { "warp is a correction that moves an entity" };
    let controls = CONTROLS.replace("{mark}", mark);
    Ok(format!(
        "{note}{controls}<script type=\"application/json\" id=\"clips\">{data}</script>\n{}",
        scripts::of_replay()
    ))
}

/// How many items a track would hold up to `end_s`. Its names count too, so that many short tracks are bounded as well.
fn items(trace: &ReaderTrace, end_s: f64) -> usize {
    const FOR_NAMES: usize = 40;
    let frames = trace.frames.iter().filter(|frame| frame.time.secs() <= end_s).map(|frame| 1 + frame.entities.len());
    FOR_NAMES + frames.sum::<usize>() + trace.warps.iter().filter(|warp| warp.now.secs() <= end_s).count()
}

impl<'r> ReplayClip<'r> {
    fn new(results: &'r Results<'_>, scene: &TraceScene<'r>, name: String, start_s: f64, end_s: f64) -> Self {
        let is_shown = move |time: Time| time.secs() <= end_s;
        let positions = || scene.positions().filter(|(time, _)| is_shown(*time)).map(|(_, traced)| traced);
        let plane = scene.plane();
        let extents = plane.map(|axis| extent(positions().filter_map(|it| Some(it.truth?[axis]))));
        let step = extents.iter().map(|(low, high)| (high - low) / STEPS).fold(0.0, f64::max);
        let steps = |point: DVec3| [0, 1].map(|side| ((point[plane[side]] - extents[side].0) / step).round() as i32);

        let warps = |trace: &'r ReaderTrace| trace.warps.iter().filter(move |warp| is_shown(warp.now));
        let frames = |trace: &'r ReaderTrace| trace.frames.iter().filter(move |frame| is_shown(frame.time));
        // The list has only the entities that appear before the clip ends.
        let (names, mut listed) = (scene.names(), BTreeSet::new());
        for &(_, trace) in &scene.traces {
            let seen = frames(trace).flat_map(|frame| &frame.entities).map(|it| it.id);
            listed.extend(seen.chain(warps(trace).map(|warp| warp.entity)).map(|id| names.number(trace, id)));
        }
        let (listed, series) = (Vec::from_iter(listed), SeriesStyle::all(results.study));

        let track = |&(cell, trace): &(&'r ResultCell<'r>, &'r ReaderTrace)| {
            let index = |id| listed.partition_point(|other| *other < names.number(trace, id)) as i32;
            let traced = |it: &TracedPosition| {
                let [[x, y], [true_x, true_y]] =
                    [it.shown, it.truth].map(|at| at.map_or([None; 2], |at| steps(at).map(Some)));
                [Some(index(it.id)), x, y, true_x, true_y]
            };
            let frame =
                |TraceFrame { time, entities }: &TraceFrame| (ms(time.secs()), entities.iter().map(traced).collect());
            let warp = |warp: &Warp| {
                let next = trace.frames.get(trace.frames.partition_point(|frame| frame.time < warp.now));
                let time = next.map(|frame| frame.time).filter(|time| is_shown(*time)).unwrap_or(warp.now);
                let [x, y] = steps(warp.to);
                (ms(time.secs()), index(warp.entity), x, y)
            };
            let mut warps = Vec::from_iter(warps(trace).map(warp));
            sort_by(&mut warps, Ord::cmp);
            ReplayTrack {
                scheme: cell.scheme,
                colour: series[cell.indices.scheme].css_colour(),
                frames: frames(trace).map(frame).collect(),
                warps,
            }
        };
        Self {
            name,
            reader: scene.reader(),
            start: ms(start_s),
            end: ms(end_s),
            size: extents.map(|(low, high)| ((high - low) / step).round() as i32),
            step,
            warp_threshold: scene.traces.first().map_or(0.0, |(cell, _)| cell.params.warp_threshold),
            mark: if results.study.is_measured() { "jump" } else { "warp" },
            entities: listed.iter().map(|number| names.texts[*number].clone()).collect(),
            tracks: scene.traces.iter().map(track).collect(),
        }
    }
}

fn ms(seconds: f64) -> i64 {
    (seconds * 1000.0).round() as i64
}
