//! The limits that the town's rules put on operations.

/// The most waypoints in one route.
pub(crate) const MAX_WAYPOINTS: usize = 32;
/// The most characters in one line of chat.
pub(crate) const MAX_CHAT_CHARS: usize = 200;
/// The most characters in a name.
pub(crate) const MAX_NAME_CHARS: usize = 40;
