//! The ring in which the kernel leaves received frames: `TPACKET_V2` of its `packet_mmap` document.
//!
//! Looking into it takes no system call, and its size needs no privilege. `TPACKET_V3` packs frames more tightly,
//! but hands them over up to a millisecond late, which a bench in line cannot afford.
#![allow(unsafe_code)]

use std::os::fd::BorrowedFd;
use std::sync::atomic::{AtomicU32, Ordering};
use std::{ffi::c_void, io, ptr, slice, time::Duration};

use libc::{tpacket_req, tpacket2_hdr};
use rustix::mm::{MapFlags, ProtFlags, mmap, munmap};

use super::Batch;

/// With the usual MTU that is a tenth of a second at line rate, for when the bench is not scheduled.
const BYTES: usize = 32 << 20;
const BLOCK: usize = 128 << 10;
/// Room for a slot's header, an Ethernet header and a VLAN tag.
const OVERHEAD: usize = 128;
const ADDRESSES: usize = 12;

pub(super) struct Ring {
    start: *mut c_void,
    slot: usize,
    next: usize,
}

// SAFETY: the mapping belongs to this value alone, and to no thread.
unsafe impl Send for Ring {}

impl Ring {
    /// The shape to ask of the kernel, for an interface with this MTU.
    pub fn request(mtu: usize) -> tpacket_req {
        let slot = (mtu + OVERHEAD).next_power_of_two().min(BLOCK);
        let [tp_block_size, tp_block_nr, tp_frame_size, tp_frame_nr] =
            [BLOCK, BYTES / BLOCK, slot, BYTES / slot].map(|number| number as u32);
        tpacket_req { tp_block_size, tp_block_nr, tp_frame_size, tp_frame_nr }
    }

    /// Maps the ring of a socket that has taken `request`.
    pub fn map(socket: BorrowedFd<'_>, request: tpacket_req) -> io::Result<Self> {
        let access = ProtFlags::READ | ProtFlags::WRITE;
        // SAFETY: the kernel chooses the place, so nothing else is there.
        let start = unsafe { mmap(ptr::null_mut(), BYTES, access, MapFlags::SHARED, socket, 0)? };
        Ok(Self { start, slot: request.tp_frame_size as usize, next: 0 })
    }

    /// Moves the oldest frame to `batch`, if there is one.
    pub fn take(&mut self, batch: &mut Batch) -> bool {
        // SAFETY: `next` is the offset of an aligned slot of the mapping, which starts with its status.
        let (place, status) = unsafe {
            let place = self.start.byte_add(self.next);
            (place, AtomicU32::from_ptr(place.cast()))
        };
        if status.load(Ordering::Acquire) & libc::TP_STATUS_USER == 0 {
            return false;
        }
        // SAFETY: the kernel leaves the slot alone until its status is given back.
        let (header, slot) = unsafe {
            (place.cast::<tpacket2_hdr>().read(), slice::from_raw_parts(place.cast::<u8>(), self.slot))
        };
        let frame = &slot[header.tp_mac.into()..][..header.tp_snaplen as usize];
        let date = Duration::new(header.tp_sec.into(), header.tp_nsec);
        match frame.split_at_checked(ADDRESSES) {
            // The kernel takes a VLAN tag off every frame.
            Some((addresses, rest)) if header.tp_status & libc::TP_STATUS_VLAN_VALID != 0 => {
                let [protocol, tag] = [header.tp_vlan_tpid, header.tp_vlan_tci].map(u16::to_be_bytes);
                batch.push(date, &[addresses, &protocol, &tag, rest]);
            }
            _ => batch.push(date, &[frame]),
        }
        status.store(libc::TP_STATUS_KERNEL, Ordering::Release);
        self.next = (self.next + self.slot) % BYTES;
        true
    }
}

impl Drop for Ring {
    fn drop(&mut self) {
        // SAFETY: this is the whole mapping, and nothing borrows from it.
        let _ = unsafe { munmap(self.start, BYTES) };
    }
}
