//! Parses a column's name into its words, its role and its unit.

mod vocabulary;

use crate::{AngleUnit, TimeUnit};
pub(crate) use vocabulary::AXES;
use vocabulary::{
    DEGREES, DELAY_NAMES, ENTITY_NAMES, FRAME_NAMES, LABEL_NAMES, LENGTH_UNITS, LONG_TIME_UNITS, OTHER_VECTOR_WORDS,
    POSITION_AFFIXES, POSITION_WORDS, RADIANS, ROTATION_WORDS, SEQUENCE_NAMES, TIME_NAMES,
};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum ColumnRole {
    Time,
    Frame,
    Id,
    /// A column of names, which serves as the id if no other column does.
    Label,
    /// 0 for x, 1 for y, 2 for z.
    Axis(usize),
    Delay,
    /// The sequence number of a probe.
    Sequence,
}

/// A column's name without its letter case and punctuation.
pub(crate) struct ColumnName {
    words: Vec<String>,
    unit: Option<String>,
}

impl ColumnName {
    pub(crate) fn new(text: &str) -> Self {
        let (stem, bracketed) = text.split_once(['(', '[']).unwrap_or((text, ""));
        let bracketed = bracketed.trim_end_matches([')', ']']).trim().to_lowercase();
        let mut words = split_words(stem);
        let unit = if AXES.contains(&bracketed.as_str()) {
            words.push(bracketed);
            None
        } else if bracketed.is_empty() {
            take_unit(&mut words)
        } else {
            Some(bracketed.trim_start_matches("in ").to_owned())
        };
        Self { words, unit }
    }

    /// Whether this name, as the user typed it, refers to `column`. The user may leave out the unit.
    pub(crate) fn matches(&self, column: &Self) -> bool {
        self.word_count() > 0 && self.key() == column.key() && (self.unit.is_none() || self.unit == column.unit)
    }

    pub(crate) fn role(&self) -> Option<ColumnRole> {
        let key = self.key();
        let key = key.as_str();
        let entity = key.strip_suffix("id").or_else(|| key.strip_suffix("name")).unwrap_or(key);
        if FRAME_NAMES.contains(&key) || (TIME_NAMES.contains(&key) && self.unit_is(FRAME_NAMES)) {
            Some(ColumnRole::Frame)
        } else if SEQUENCE_NAMES.contains(&key) {
            Some(ColumnRole::Sequence)
        } else if self.is_plain_delay() || self.has_any_word(DELAY_NAMES) {
            Some(ColumnRole::Delay)
        } else if TIME_NAMES.contains(&key) || self.unit_in_key(TIME_NAMES).is_some() {
            Some(ColumnRole::Time)
        } else if LABEL_NAMES.contains(&key) || (ENTITY_NAMES.contains(&entity) && key.ends_with("name")) {
            Some(ColumnRole::Label)
        } else if key == "id" || ENTITY_NAMES.contains(&entity) {
            Some(ColumnRole::Id)
        } else {
            let rest = |axis| key.strip_suffix(axis).or_else(|| key.strip_prefix(axis));
            AXES.iter().position(|axis| rest(axis).is_some_and(goes_with_an_axis)).map(ColumnRole::Axis)
        }
    }

    /// For a name such as `ball_pos_x` or `x2`, returns the axis and the words that name its entity.
    pub(crate) fn axis_and_owner(&self) -> Option<(usize, Vec<&str>)> {
        let axis = AXES.iter().position(|axis| self.words.iter().any(|word| word == axis))?;
        // Keep single letters: the `p` of `p1_x` is more likely to mean a player than a position.
        let is_owner = |word: &&str| *word != AXES[axis] && (word.len() == 1 || !goes_with_an_axis(word));
        Some((axis, self.words.iter().map(String::as_str).filter(is_owner).collect()))
    }

    pub(crate) fn says_position(&self) -> bool {
        // Check the ends of words too, because a name such as `HEADPOS` cannot be split.
        self.has_any_word(POSITION_WORDS)
            || self.words.iter().any(|word| word.ends_with("pos") || word.ends_with("position"))
    }

    pub(crate) fn says_rotation(&self) -> bool {
        self.has_any_word(ROTATION_WORDS)
    }

    /// Whether the name is that of a vector other than a position, or of a component of one.
    pub(crate) fn says_other_vector(&self) -> bool {
        let is_rate = self.unit().is_some_and(|unit| unit.contains("/s") || unit.contains("s^-"));
        self.says_rotation() || self.has_any_word(OTHER_VECTOR_WORDS) || is_rate
    }

    /// Whether the name is that of a whole vector, as `position` and `velocity` are.
    pub(crate) fn is_of_a_vector(&self) -> bool {
        let is_other = self.says_other_vector() && !self.has_any_word(&["speed", "size"]);
        (self.says_position() || is_other) && !self.is_of_one_number()
    }

    /// Whether the name is that of a single number, such as a time or an axis.
    pub(crate) fn is_of_one_number(&self) -> bool {
        !matches!(self.role(), None | Some(ColumnRole::Id | ColumnRole::Label)) || self.axis_and_owner().is_some()
    }

    /// The component of a quaternion or of Euler angles that the name refers to, such as `w` for `qw` or `rotation.w`.
    pub(crate) fn rotation_component(&self) -> Option<char> {
        let key = self.key();
        let component = key.chars().next_back().filter(|last| "xyzw".contains(*last))?;
        let is_named = self.says_rotation() && self.words.last().is_some_and(|word| word.len() == 1);
        (is_named || ROTATION_WORDS.contains(&&key[..key.len() - 1])).then_some(component)
    }

    /// Whether the name's last word, not counting `id` or `name`, is one of `words`.
    pub(crate) fn ends_with_any(&self, words: &[&str]) -> bool {
        let last = self.words.iter().rfind(|word| !["id", "name"].contains(&word.as_str()));
        last.is_some_and(|word| words.contains(&word.strip_suffix("id").unwrap_or(word)))
    }

    pub(crate) fn word_count(&self) -> usize {
        self.words.len()
    }

    /// Whether the whole name, with its words joined, is one of `keys`.
    pub(crate) fn is_among(&self, keys: &[&str]) -> bool {
        keys.contains(&self.key().as_str())
    }

    pub(crate) fn has_any_word(&self, words: &[&str]) -> bool {
        self.words.iter().any(|word| words.contains(&word.as_str()))
    }

    /// Whether the name is a usual name of a delay, with nothing added but a unit.
    pub(crate) fn is_plain_delay(&self) -> bool {
        let key = self.key();
        let mut rests = DELAY_NAMES.iter().filter_map(|name| key.strip_prefix(name));
        rests.any(|rest| rest.is_empty() || (rest != "s" && TimeUnit::from_word(rest).is_some()))
    }

    pub(crate) fn says_one_way(&self) -> bool {
        self.key().contains("oneway") || self.has_any_word(&["owd"])
    }

    pub(crate) fn has_unit(&self) -> bool {
        self.unit.is_some()
    }

    pub(crate) fn unit(&self) -> Option<&str> {
        self.unit.as_deref()
    }

    pub(crate) fn time_unit(&self) -> Option<TimeUnit> {
        self.unit()
            .and_then(TimeUnit::from_word)
            .or_else(|| self.unit_in_key(TIME_NAMES))
            .or_else(|| self.unit_in_key(DELAY_NAMES))
    }

    pub(crate) fn angle_unit(&self) -> Option<AngleUnit> {
        self.unit_is(DEGREES).then_some(AngleUnit::Deg).or(self.unit_is(RADIANS).then_some(AngleUnit::Rad))
    }

    fn key(&self) -> String {
        self.words.concat()
    }

    fn unit_is(&self, units: &[&str]) -> bool {
        self.unit().is_some_and(|unit| units.contains(&unit))
    }

    /// The time unit within a name such as `seconds` or `timestampms`. A lone `s` does not count: it is more often a
    /// distance, and `ts` is a timestamp.
    fn unit_in_key(&self, stems: &[&str]) -> Option<TimeUnit> {
        let key = self.key();
        let suffixes = stems.iter().chain(&[""]).filter_map(|name| key.strip_prefix(name));
        suffixes.filter(|suffix| *suffix != "s").find_map(TimeUnit::from_word)
    }
}

fn goes_with_an_axis(word: &str) -> bool {
    POSITION_WORDS.contains(&word) || POSITION_AFFIXES.contains(&word)
}

/// Whether `text` is a unit of time, length or angle, with or without brackets.
pub(crate) fn is_unit(text: &str) -> bool {
    let word = text.trim_matches(['(', ')', '[', ']']).to_lowercase();
    TimeUnit::from_word(&word).is_some()
        || [LENGTH_UNITS, LONG_TIME_UNITS, DEGREES, RADIANS].iter().any(|units| units.contains(&word.as_str()))
}

/// Removes and returns the unit at the end of a name such as `x_m` or `time in ms`.
fn take_unit(words: &mut Vec<String>) -> Option<String> {
    if words.len() < 2 {
        return None;
    }
    let unit = words.pop_if(|word| is_unit(word))?;
    words.pop_if(|word| word == "in");
    Some(unit)
}

/// Splits at punctuation, at a capital after a small letter, and between letters and digits.
fn split_words(text: &str) -> Vec<String> {
    let mut words: Vec<String> = Vec::new();
    let mut previous = ' ';
    for character in text.chars() {
        let continues = previous.is_alphanumeric()
            && previous.is_numeric() == character.is_numeric()
            && !(previous.is_lowercase() && character.is_uppercase());
        match words.last_mut() {
            _ if !character.is_alphanumeric() => {}
            Some(word) if continues => word.extend(character.to_lowercase()),
            _ => words.push(character.to_lowercase().collect()),
        }
        previous = character;
    }
    words
}
