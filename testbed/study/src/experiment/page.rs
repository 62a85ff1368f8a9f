//! The page that plots are drawn on, and its unit of length.

/// The font size in drawing units. Every length in a plot is in these units.
pub(crate) const EM: i32 = 100;
pub(crate) const MIN_WIDTH: i32 = 22 * EM;
pub(crate) const MIN_HEIGHT: i32 = 6 * EM;

/// The size of the page that a figure is drawn on. Lengths are in hundredths of the font size, as [`EM`] defines.
#[derive(Clone, Copy)]
pub(crate) struct PageSize {
    pub(crate) width: i32,
    pub(crate) width_mm: f64,
    pub(crate) panel_height: Option<i32>,
    pub(crate) has_title: bool,
}

impl PageSize {
    /// On a phone, the text of this page is about 11 pixels high.
    const PHONE: Self = Self { width: 31 * EM, width_mm: 90.0, panel_height: None, has_title: true };

    /// The narrower page to show on a phone. `None` if this page is narrow enough.
    pub(crate) fn for_phone(self) -> Option<Self> {
        (self.width > Self::PHONE.width).then_some(Self { has_title: self.has_title, ..Self::PHONE })
    }
}
