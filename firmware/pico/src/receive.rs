//! The four receivers: PIO1 stamps each change of a line with its microsecond, and DMA keeps the stamps in a ring.
//! So no timestamp depends on when the processor looks.

use core::sync::atomic::{AtomicU32, Ordering::Relaxed};

use avbus_arinc429::Level;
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
/// The transfer request of a channel that never waits (RP2040 datasheet, 2.5.7).
const UNPACED: u8 = 0x3F;

/// DMA wraps an address by its low bits, so a ring is aligned to its size.
#[repr(C, align(8192))]
struct Ring([AtomicU32; ENTRIES]);

static RINGS: [Ring; CHANNELS] = [const { Ring([const { AtomicU32::new(0) }; ENTRIES]) }; CHANNELS];
static SCRATCH: AtomicU32 = AtomicU32::new(0);

pub struct PioReceiver {
    channel: usize,
    /// The low bits of the time at which the state machines started.
    origin: u32,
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
    // Either way round the loop takes ten cycles. Y has the last level, and OSR counts down. An entry is the level,
    // and below it the low 30 bits of that count.
    let program = pio::pio_asm!(
        "    set y, 0",
        "    mov osr, null",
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
        "    mov x, osr",
        "    jmp x-- store",
        "store:",
        "    mov osr, x",
        ".wrap",
    );
    // This takes it out of reset. The HAL's transfers can neither wrap nor run for ever.
    dma.split(resets);
    let (mut block, m0, m1, m2, m3) = block.split(resets);
    let installed = block.install(&program.program).unwrap();
    // SAFETY: the program is never uninstalled.
    let builder = || PIOBuilder::from_installed_program(unsafe { installed.share() });
    let machines = prepare(builder(), m0)
        .with(prepare(builder(), m1))
        .with(prepare(builder(), m2))
        .with(prepare(builder(), m3));

    // They start on a tick of the timer, and keep step with it from then on.
    let origin = timer.get_counter_low().wrapping_add(2);
    while timer.get_counter_low().wrapping_sub(origin).cast_signed() < 0 {}
    machines.start();
    core::array::from_fn(|channel| PioReceiver { channel, origin, next: 0, last: 0 })
}

fn prepare<P: PIOExt, M: StateMachineIndex>(
    builder: PIOBuilder<P>,
    machine: UninitStateMachine<(P, M)>,
) -> StateMachine<(P, M), Stopped> {
    // 125 MHz divided by 12.5 gives ten cycles a microsecond.
    let builder = builder.clock_divisor_fixed_point(12, 128).in_shift_direction(ShiftDirection::Left);
    let (machine, fifo, _) = builder.in_pin_base(FIRST_PIN + 2 * M::id() as u8).build(machine);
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
    fn edges(&mut self, now: u64, mut edge: impl FnMut(u32, Level)) -> Result<(), Overrun> {
        let ring = &RINGS[self.channel].0;
        // The count is of transfers that are done. The address may run ahead of the memory (erratum RP2040-E12).
        let end = (ENTRIES - dma(self.channel).ch_trans_count().read().bits() as usize) % ENTRIES;
        let (start, count) = (self.next, end.wrapping_sub(self.next) % ENTRIES);
        let before = |place: usize| ring[place.wrapping_sub(1) % ENTRIES].load(Relaxed);
        let intact = count <= SAFE_ENTRIES && before(start) == self.last;
        (self.next, self.last) = (end, before(end));
        if !intact {
            return Err(Overrun);
        }
        let (now, elapsed) = (now as u32, (now as u32).wrapping_sub(self.origin));
        for place in start..start + count {
            let entry = ring[place % ENTRIES].load(Relaxed);
            // The entry has minus its own elapsed time, in 30 bits. It is near now, on either side.
            let age = (entry.wrapping_add(elapsed) << 2).cast_signed() >> 2;
            edge(now.wrapping_sub(age.cast_unsigned()), Level::from_pins(entry >> 30));
        }
        Ok(())
    }
}
