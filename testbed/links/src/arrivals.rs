use plugsync_workspace_model::Time;

/// When a datagram arrives: never, once or twice.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Arrivals {
    pub(crate) original: Option<Time>,
    pub(crate) copy: Option<Time>,
}

impl Arrivals {
    /// When it arrives, leaving any duplicate aside.
    #[inline]
    pub fn first(self) -> Option<Time> {
        self.original
    }
}

impl From<Option<Time>> for Arrivals {
    #[inline]
    fn from(original: Option<Time>) -> Self {
        Self { original, copy: None }
    }
}

impl Iterator for Arrivals {
    type Item = Time;

    #[inline]
    fn next(&mut self) -> Option<Time> {
        std::mem::replace(&mut self.original, self.copy.take())
    }
}
