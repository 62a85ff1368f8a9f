//! Extracts texts and shapes from an SVG plot.

/// The colour of the first scheme.
pub const BLUE: &str = "#0072B2";

fn number(element: &str, attribute: &str) -> f64 {
    element.split_once(&format!(" {attribute}=\"")).unwrap().1.split('"').next().unwrap().parse().unwrap()
}

/// Each text, with its position.
pub fn texts(svg: &str) -> Vec<(&str, [f64; 2])> {
    let elements = svg.split("<text").skip(1).map(|rest| rest.split_once("</text>").unwrap().0);
    elements.map(|text| (text.split_once('>').unwrap().1.trim(), ["x", "y"].map(|axis| number(text, axis)))).collect()
}

/// All texts, joined by spaces.
pub fn words(svg: &str) -> String {
    Vec::from_iter(texts(svg).into_iter().map(|(text, _)| text)).join(" ")
}

/// The centres of the circles whose markup contains `with`, in the order of drawing.
pub fn circles(svg: &str, with: &str) -> Vec<[f64; 2]> {
    let circles = svg.lines().filter(|line| line.starts_with("<circle") && line.contains(with));
    circles.map(|circle| ["cx", "cy"].map(|axis| number(circle, axis))).collect()
}

/// The corners of the lines whose markup contains `with`, in the order of drawing.
pub fn polylines(svg: &str, with: &str) -> Vec<Vec<[f64; 2]>> {
    let corner = |pair: &str| pair.split_once(',').map(|(x, y)| [x, y].map(|it| it.parse().unwrap())).unwrap();
    let lines = svg.lines().filter(|line| line.starts_with("<polyline") && line.contains(with));
    let lists = lines.map(|line| line.split_once("points=\"").unwrap().1.split('"').next().unwrap());
    lists.map(|list| list.split_whitespace().map(corner).collect()).collect()
}
