//! Lets two stages of reading a large file run at once, with the same result as one after the other.

use std::ops::ControlFlow;
use std::sync::mpsc;
use std::{mem, panic, thread};

use crate::ReadError;

/// For a smaller text, a thread costs more than it saves.
const LEAST_BYTES_FOR_A_THREAD: usize = 1 << 20;
const BATCH: usize = 512;
const BATCHES_UNDER_WAY: usize = 8;

/// Where the first stage puts its items. They come back to be filled again, so that none costs an allocation.
pub(crate) struct Belt<'b, T> {
    batch: Vec<T>,
    filled: usize,
    /// Gives the next batch to fill, unless the second stage has stopped.
    trade: &'b mut dyn FnMut(Vec<T>) -> Option<Vec<T>>,
    has_stopped: bool,
}

impl<T: Default> Belt<'_, T> {
    /// The item to fill, which holds whatever it did last. `None` once no more are wanted.
    #[inline]
    pub(crate) fn next(&mut self) -> Option<&mut T> {
        if self.filled == BATCH {
            self.pass_on();
        }
        if self.filled == self.batch.len() {
            self.batch.push(T::default());
        }
        self.filled += 1;
        self.batch.get_mut(self.filled - 1).filter(|_| !self.has_stopped)
    }

    /// Leaves out the last item.
    pub(crate) fn take_back(&mut self) {
        self.filled -= 1;
    }

    fn pass_on(&mut self) {
        self.batch.truncate(mem::take(&mut self.filled));
        let next = if self.has_stopped { None } else { (self.trade)(mem::take(&mut self.batch)) };
        (self.has_stopped, self.batch) = (next.is_none(), next.unwrap_or_default());
    }
}

/// Hands `take` each item that `make` fills, in order. If `take` stops, what `make` came to after that does not count.
pub(crate) fn convey<T: Default + Send, Made: Send, Taken>(
    text: &str,
    make: impl FnOnce(&mut Belt<'_, T>) -> Result<Made, ReadError> + Send,
    mut take: impl FnMut(&T) -> Result<ControlFlow<Taken>, ReadError>,
) -> Result<ControlFlow<Taken, Made>, ReadError> {
    let run = |trade: &mut dyn FnMut(Vec<T>) -> Option<Vec<T>>| {
        let mut belt = Belt { batch: Vec::new(), filled: 0, trade, has_stopped: false };
        let made = make(&mut belt);
        belt.pass_on();
        made
    };
    let mut stop = None;
    let mut take_all = |batch: Vec<T>| {
        stop = batch.iter().find_map(|item| take(item).map(ControlFlow::break_value).transpose());
        stop.is_none().then_some(batch)
    };
    let made = if text.len() < LEAST_BYTES_FOR_A_THREAD {
        run(&mut take_all)
    } else {
        thread::scope(|scope| {
            let ((send_full, full), (send_used, used)) = (mpsc::sync_channel(BATCHES_UNDER_WAY), mpsc::channel());
            let stage =
                move || run(&mut |batch| send_full.send(batch).ok().map(|()| used.try_recv().unwrap_or_default()));
            let maker = thread::Builder::new().spawn_scoped(scope, stage);
            let maker =
                maker.map_err(|error| ReadError::new(format!("cannot start a thread: {error}"), "try again"))?;
            full.into_iter().map_while(&mut take_all).for_each(|batch| drop(send_used.send(batch)));
            maker.join().unwrap_or_else(|payload| panic::resume_unwind(payload))
        })
    };
    stop.map_or_else(|| made.map(ControlFlow::Continue), |taken| taken.map(ControlFlow::Break))
}
