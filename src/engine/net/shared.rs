//! A net that engines and threads share.

use std::io::{self, Read};
use std::ops::Deref;
use std::path::Path;
use std::sync::Arc;

use anyhow::Context;
use memmap2::MmapMut;
use parking_lot::Mutex;

use super::{Net, file};
use crate::engine::table::{HUGE_PAGE, huge_pages};

/// It is kept in a huge page where the system allows, as its rows are read at random.
#[derive(Clone)]
pub struct SharedNet(Arc<MmapMut>);

impl SharedNet {
    fn new(net: &Net) -> io::Result<Self> {
        let mut memory = huge_pages(size_of::<Net>().next_multiple_of(HUGE_PAGE))?;
        memory[..size_of::<Net>()].copy_from_slice(bytemuck::bytes_of(net));
        Ok(Self(memory.into()))
    }

    /// The net built into the binary. Fails if the memory cannot be had.
    pub fn embedded() -> io::Result<Self> {
        static NET: Mutex<Option<SharedNet>> = Mutex::new(None);
        let mut net = NET.lock();
        match &*net {
            Some(net) => Ok(net.clone()),
            None => Ok(net.insert(Self::new(&Net::embedded())?).clone()),
        }
    }

    pub fn load(path: &Path) -> anyhow::Result<Self> {
        let read = || -> anyhow::Result<Self> {
            let mut bytes = Vec::new();
            let limit = file::MAX_LEN + 1;
            std::fs::File::open(path)?
                .take(limit as u64)
                .read_to_end(&mut bytes)?;
            Ok(Self::new(&*Net::decode(&bytes)?)?)
        };
        read().with_context(|| format!("cannot load the net {}", path.display()))
    }
}

impl Deref for SharedNet {
    type Target = Net;

    fn deref(&self) -> &Net {
        bytemuck::from_bytes(&self.0[..size_of::<Net>()])
    }
}
