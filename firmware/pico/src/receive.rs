//! The four receivers: PIO1 stamps each change of a line with its microsecond, and DMA keeps the stamps in a ring.
//! So no timestamp depends on when the processor looks.

use core::sync::atomic::{AtomicU32, Ordering, fence};

use avbus_arinc429::Edge;
use avbus_bridge::{Overrun, Receiver, protocol::CHANNELS};
use rp2040_hal::dma::DMAExt;
use rp2040_hal::pio::{
    PIOBuilder, PIOExt, Rx, ShiftDirection, StateMachine, StateMachineIndex, Stopped, UninitStateMachine,
};
use rp2040_hal::{Timer, pac};

const FIRST_PIN: u8 = 8;
/// Ten milliseconds of a saturated high-speed line.
const ENTRIES: usize = 2048;
/// A ring that is fuller than this could be overwritten while it is read.
const SAFE_ENTRIES: usize = ENTRIES * 3 / 4;
/// Far longer than it takes to prepare the state machines, even from a cold cache.
const SETUP_MICROS: u32 = 3000;
/// The transfer request of a channel that never waits (RP2040 datasheet, 2.5.7).
const UNPACED: u8 = 0x3F;

/// DMA wraps an address by its low bits, so a ring is aligned to its size.
#[repr(C, align(8192))]
struct Ring([AtomicU32; ENTRIES]);

static RINGS: [Ring; CHANNELS] = [const { Ring([const { AtomicU32::new(0) }; ENTRIES]) }; CHANNELS];
static SCRATCH: AtomicU32 = AtomicU32::new(0);

pub struct PioReceiver {
    channel: usize,
    next: usize,
    /// The entry before `next`, which changes only if DMA has come all the way round.
    last: u32,
}

pub fn start(
    block: pac::PIO1,
    dma: pac::DMA,
    resets: &mut pac::RESETS,
    timer: Timer,
) -> [PioReceiver; CHANNELS] {
    // Either way round the loop takes ten cycles. Y has the last level, and OSR counts microseconds from the time
    // that it is given. An entry is an `Edge`.
    let program = pio::pio_asm!(
        "    set y, 0",
        "    pull",
        ".wrap_target",
        "    mov isr, null",
        "    in pins, 2",
        "    mov x, isr",
        "    jmp x!=y changed",
        "    jmp count [2]",
        "changed:",
        "    mov y, x",
        "    in osr, 30",
        "    push noblock",
        "count:",
        "    mov x, ~osr",
        "    jmp x-- store",
        "store:",
        "    mov osr, ~x",
        ".wrap",
    );
    // This takes it out of reset. The HAL's transfers can neither wrap nor run for ever.
    dma.split(resets);
    let (mut block, m0, m1, m2, m3) = block.split(resets);
    let installed = block.install(&program.program).unwrap();
    // SAFETY: the program is never uninstalled.
    let builder = || PIOBuilder::from_installed_program(unsafe { installed.share() });
    // They start on a tick of the timer, and keep step with it from then on.
    let origin = timer.get_counter_low().wrapping_add(SETUP_MICROS);
    let machines = prepare(builder(), m0, origin)
        .with(prepare(builder(), m1, origin))
        .with(prepare(builder(), m2, origin))
        .with(prepare(builder(), m3, origin));
    while timer.get_counter_low().wrapping_sub(origin).cast_signed() < 0 {}
    machines.start();
    core::array::from_fn(|channel| PioReceiver { channel, next: 0, last: 0 })
}

fn prepare<P: PIOExt, M: StateMachineIndex>(
    builder: PIOBuilder<P>,
    machine: UninitStateMachine<(P, M)>,
    origin: u32,
) -> StateMachine<(P, M), Stopped> {
    // 125 MHz divided by 12.5 gives ten cycles a microsecond.
    let builder = builder.clock_divisor_fixed_point(12, 128).in_shift_direction(ShiftDirection::Right);
    let (machine, fifo, mut input) = builder.in_pin_base(FIRST_PIN + 2 * M::id() as u8).build(machine);
    input.write(origin);
    fill_ring(M::id(), &fifo);
    machine
}

fn dma(channel: usize) -> &'static pac::dma::CH {
    // SAFETY: `start` took the controller, and nothing else uses it.
    unsafe { &*pac::DMA::ptr() }.ch(channel)
}

/// A transfer has a finite count, and cannot chain to itself. So each chains to a dummy one that chains back, which
/// reloads the count and leaves the address where it is (RP2040 datasheet, 2.5.1 and 2.5.2).
fn fill_ring<P: PIOExt, M: StateMachineIndex>(channel: usize, fifo: &Rx<(P, M)>) {
    let (filler, restarter) = (dma(channel), dma(CHANNELS + channel));
    // SAFETY: both write only to statics, which are atomics, and the filler wraps within its ring.
    unsafe {
        restarter.ch_read_addr().write(|w| w.bits(SCRATCH.as_ptr() as u32));
        restarter.ch_write_addr().write(|w| w.bits(SCRATCH.as_ptr() as u32));
        restarter.ch_trans_count().write(|w| w.bits(1));
        restarter
            .ch_al1_ctrl()
            .write(|w| w.treq_sel().bits(UNPACED).chain_to().bits(channel as u8).en().set_bit());

        filler.ch_read_addr().write(|w| w.bits(fifo.fifo_address() as u32));
        filler.ch_write_addr().write(|w| w.bits(RINGS[channel].0.as_ptr() as u32));
        filler.ch_trans_count().write(|w| w.bits(ENTRIES as u32));
        filler.ch_ctrl_trig().write(|w| {
            w.data_size().size_word().incr_write().set_bit().treq_sel().bits(fifo.dreq_value());
            w.ring_sel().set_bit().ring_size().bits(size_of::<Ring>().ilog2() as u8);
            w.chain_to().bits((CHANNELS + channel) as u8).en().set_bit()
        });
    }
}

impl Receiver for PioReceiver {
    fn edges(&mut self, _now: u64) -> Result<[&[Edge]; 2], Overrun> {
        let ring = &RINGS[self.channel].0;
        // The count is of transfers that are done. The address may run ahead of the memory (erratum RP2040-E12).
        let end = (ENTRIES - dma(self.channel).ch_trans_count().read().bits() as usize) % ENTRIES;
        fence(Ordering::Acquire);
        let (start, count) = (self.next, end.wrapping_sub(self.next) % ENTRIES);
        let before = |place: usize| ring[place.wrapping_sub(1) % ENTRIES].load(Ordering::Relaxed);
        let intact = count <= SAFE_ENTRIES && before(start) == self.last;
        (self.next, self.last) = (end, before(end));
        if !intact {
            return Err(Overrun);
        }
        let parts = if start <= end { [&ring[start..end], &[]] } else { [&ring[start..], &ring[..end]] };
        // SAFETY: an `Edge` is any `u32`. DMA has finished with these, and has a quarter of the ring to fill first.
        Ok(parts.map(|part| unsafe { core::slice::from_raw_parts(part.as_ptr().cast(), part.len()) }))
    }
}
