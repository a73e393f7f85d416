//! Waiting for kernels in a way that can be interrupted, and reading the count that they leave.

use super::driver::{Buffer, ContextHandle, Event, Pinned, Stream};
use crate::{
    error::{Error, Result},
    math::watch,
};

pub struct Waiter {
    /// A word that stops long kernels early. It is 0 except while they do so.
    pub brake: Buffer,
    /// Sets the brake while the kernels' own stream is busy.
    aside: Stream,
    done: Event,
    /// A count that kernels write straight to the host, which spares a copy.
    count: Pinned,
}

impl Waiter {
    pub fn new(context: ContextHandle) -> Result<Self> {
        let mut brake = Buffer::new(context, size_of::<u32>())?;
        brake.upload(bytemuck::bytes_of(&0u32))?;
        Ok(Self { brake, aside: Stream::new()?, done: Event::new()?, count: Pinned::new(size_of::<u64>())? })
    }

    /// Waits for the kernels so far, or if the job is stopped, for them to give up.
    pub fn wait_for_kernels(&self) -> Result<()> {
        Stream::DEFAULT.record(&self.done)?;
        self.wait_for(&self.done)
    }

    /// Where a kernel may leave a count. The caller must then wait for it.
    pub fn count_address(&self) -> u64 {
        self.count.address()
    }

    pub fn wait_for_count(&self) -> Result<usize> {
        self.wait_for_kernels()?;
        Ok(bytemuck::pod_read_unaligned::<u64>(self.count.bytes()) as usize)
    }

    pub fn wait_for(&self, event: &Event) -> Result<()> {
        while !event.has_passed()? {
            if !watch::goes_on() {
                self.aside.write_word(&self.brake, 1)?;
                Stream::DEFAULT.synchronize()?;
                self.aside.write_word(&self.brake, 0)?;
                return Err(Error::Stopped);
            }
            std::hint::spin_loop();
        }
        Ok(())
    }
}
