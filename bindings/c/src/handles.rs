//! What C's handles stand for. A number is never used twice, so a stale handle is always noticed.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, TryLockError};

static NEXT_HANDLE: AtomicU64 = AtomicU64::new(1);

pub(crate) struct Handles<T> {
    /// What messages call one.
    noun: &'static str,
    objects: Mutex<BTreeMap<u64, Arc<Mutex<Option<T>>>>>,
}

impl<T> Handles<T> {
    pub(crate) const fn new(noun: &'static str) -> Self {
        Self { noun, objects: Mutex::new(BTreeMap::new()) }
    }

    fn objects(&self) -> MutexGuard<'_, BTreeMap<u64, Arc<Mutex<Option<T>>>>> {
        self.objects.lock().unwrap_or_else(|poisoned| poisoned.into_inner())
    }

    pub(crate) fn add(&self, object: T) -> u64 {
        let handle = NEXT_HANDLE.fetch_add(1, Ordering::Relaxed);
        self.objects().insert(handle, Arc::new(Mutex::new(Some(object))));
        handle
    }

    /// It does not wait for another call, which may be the one that has called back into the game.
    fn with_slot<R>(&self, handle: u64, call: impl FnOnce(&mut Option<T>) -> Option<R>) -> Result<R, String> {
        let stale = || format!("{handle} is no {0}'s handle; it was never opened, or has been closed", self.noun);
        let slot = self.objects().get(&handle).cloned().ok_or_else(stale)?;
        let mut slot = match slot.try_lock() {
            Ok(slot) => slot,
            Err(TryLockError::Poisoned(poisoned)) => poisoned.into_inner(),
            Err(TryLockError::WouldBlock) => return Err(format!("another call is using this {}", self.noun)),
        };
        call(&mut slot).ok_or_else(stale)
    }

    pub(crate) fn with<R>(&self, handle: u64, call: impl FnOnce(&mut T) -> Result<R, String>) -> Result<R, String> {
        self.with_slot(handle, |slot| slot.as_mut().map(call))?
    }

    pub(crate) fn remove(&self, handle: u64) -> Result<T, String> {
        let object = self.with_slot(handle, Option::take)?;
        self.objects().remove(&handle);
        Ok(object)
    }
}
