//! The usual words in column names, in lower case and without punctuation.

pub(super) const TIME_NAMES: &[&str] = &[
    "t",
    "time",
    "ts",
    "timestamp",
    "datetime",
    "elapsed",
    "elapsedtime",
    "timeelapsed",
    "gametime",
    "simtime",
    "simulationtime",
    "unixtime",
    "epoch",
    "clock",
    "utc",
];
pub(super) const FRAME_NAMES: &[&str] = &[
    "frame",
    "frames",
    "fr",
    "frameid",
    "frameno",
    "framenr",
    "framenum",
    "framenumber",
    "frameidx",
    "frameindex",
    "tick",
    "ticks",
    "step",
    "timestep",
];
/// Each of these names an id column, either alone or followed by `id` or `name`.
pub(super) const ENTITY_NAMES: &[&str] = &[
    "entity",
    "player",
    "track",
    "agent",
    "object",
    "obj",
    "actor",
    "vehicle",
    "car",
    "person",
    "pers",
    "pedestrian",
    "ped",
    "particle",
    "unit",
    "user",
    "node",
    "body",
    "robot",
];
/// A column with one of these words in its name holds delays.
pub(super) const DELAY_NAMES: &[&str] =
    &["rtt", "latency", "delay", "ping", "lag", "owd", "oneway", "roundtrip", "roundtriptime", "responsetime"];
pub(super) const SEQUENCE_NAMES: &[&str] = &["seq", "icmpseq", "seqno", "seqnum", "sequence", "sequencenumber"];
pub(super) const LABEL_NAMES: &[&str] = &["name", "label", "tag"];
/// Words for a position. Each may come before or after `x`, `y` or `z`.
pub(super) const POSITION_WORDS: &[&str] =
    &["pos", "position", "loc", "location", "coord", "coords", "coordinate", "coordinates", "translation", "xyz", "xy"];
/// Other words that may come before or after the axis of a position, but that do not mean a position by themselves.
pub(super) const POSITION_AFFIXES: &[&str] = &["", "p", "t", "world", "worldpos", "worldposition"];
/// A column with one of these words in its name holds an orientation.
pub(super) const ROTATION_WORDS: &[&str] =
    &["q", "quat", "quaternion", "rot", "rotation", "rotator", "orientation", "euler", "angles"];
/// Words for vectors that are not positions, even if their columns' names end in x and y.
pub(super) const OTHER_VECTOR_WORDS: &[&str] = &[
    "vel",
    "velocity",
    "speed",
    "acc",
    "accel",
    "acceleration",
    "gyro",
    "force",
    "dir",
    "direction",
    "forward",
    "scale",
    "size",
];
pub(super) const LENGTH_UNITS: &[&str] =
    &["m", "cm", "mm", "km", "ft", "yd", "px", "meter", "meters", "metre", "metres", "feet", "yards", "pixels"];
pub(super) const LONG_TIME_UNITS: &[&str] =
    &["min", "mins", "minute", "minutes", "h", "hr", "hour", "hours", "day", "days"];
pub(super) const DEGREES: &[&str] = &["deg", "degree", "degrees", "°"];
pub(super) const RADIANS: &[&str] = &["rad", "radian", "radians"];
pub(crate) const AXES: [&str; 3] = ["x", "y", "z"];
