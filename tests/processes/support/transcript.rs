use std::io::{BufRead, BufReader, Read};
use std::sync::{Arc, Mutex};
use std::thread::{self, JoinHandle};

/// The lines that have come through a pipe so far.
pub struct Transcript {
    text: Arc<Mutex<String>>,
    reader: JoinHandle<()>,
}

impl Transcript {
    pub fn of(pipe: impl Read + Send + 'static) -> Self {
        let text = Arc::<Mutex<String>>::default();
        let shared = Arc::clone(&text);
        let lines = BufReader::new(pipe).lines().map_while(Result::ok);
        let reader = thread::spawn(move || {
            for line in lines {
                shared.lock().unwrap().push_str(&(line + "\n"));
            }
        });
        Self { text, reader }
    }

    pub fn text(&self) -> String {
        self.text.lock().unwrap().clone()
    }

    /// Whether every process that could write to the pipe has ended.
    pub fn is_complete(&self) -> bool {
        self.reader.is_finished()
    }
}
