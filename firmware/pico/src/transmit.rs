//! The four transmitters: PIO0 plays symbols and keeps their time, and an interrupt keeps its FIFOs full.

use core::cell::RefCell;

use avbus_arinc429::{Signal, Symbols};
use avbus_bridge::{Transmitter, protocol::CHANNELS};
use cortex_m::interrupt::{Mutex, free};
use cortex_m::peripheral::NVIC;
use heapless::Deque;
use rp2040_hal::Timer;
use rp2040_hal::pac::{self, Interrupt, interrupt};
use rp2040_hal::pio::{PIOBuilder, PIOExt, PinDir, ShiftDirection, StateMachineIndex, UninitStateMachine};

const FIRST_PIN: u8 = 0;
/// The state machines run at the system's 125 MHz.
const TICK_NANOS: u32 = 8;
/// The cycles of the program's own instructions: between two words, beyond those of the last symbol, and in a symbol.
const WORD_OVERHEAD: u64 = 4;
const SYMBOL_OVERHEAD: u32 = 7;
/// From reading the timer to an idle state machine having its first entry, and half a tick of the timer.
const START_TICKS: u64 = 250;
const LONGEST_WORD: usize = 2 + 2 * Signal::MAX_BITS as usize / Symbols::PER_GROUP + 1;

/// What waits for room in each FIFO.
static WAITING: Mutex<RefCell<[Deque<u32, 128>; CHANNELS]>> =
    Mutex::new(RefCell::new([const { Deque::new() }; CHANNELS]));

pub struct PioTransmitter {
    channel: usize,
    timer: Timer,
    /// The tick at which the state machine will have played all that it was given.
    end: u64,
}

pub fn start(block: pac::PIO0, resets: &mut pac::RESETS, timer: Timer) -> [PioTransmitter; CHANNELS] {
    // A word is a wait, the length of a symbol with their count, and then sixteen symbols to an entry.
    let program = pio::pio_asm!(
        ".wrap_target",
        "    pull",
        "    mov y, osr",
        "pause:",
        "    jmp y-- pause",
        "    pull",
        "    out isr, 24",
        "    out x, 8",
        "group:",
        "    pull",
        "symbol:",
        "    out pins, 2",
        "    mov y, isr",
        "hold:",
        "    jmp y-- hold",
        "    jmp x-- more",
        ".wrap",
        "more:",
        "    jmp !osre same_group",
        "    jmp group",
        "same_group:",
        "    jmp symbol [1]",
    );
    let (mut block, m0, m1, m2, m3) = block.split(resets);
    let installed = block.install(&program.program).unwrap();
    // SAFETY: the program is never uninstalled.
    let builder = || PIOBuilder::from_installed_program(unsafe { installed.share() });
    run(builder(), m0);
    run(builder(), m1);
    run(builder(), m2);
    run(builder(), m3);
    // SAFETY: its handler shares data only through `WAITING`.
    unsafe { NVIC::unmask(Interrupt::PIO0_IRQ_0) };
    core::array::from_fn(|channel| PioTransmitter { channel, timer, end: 0 })
}

fn run<P: PIOExt, M: StateMachineIndex>(builder: PIOBuilder<P>, machine: UninitStateMachine<(P, M)>) {
    let pin = FIRST_PIN + 2 * M::id() as u8;
    let (mut machine, ..) =
        builder.out_pins(pin, 2).out_shift_direction(ShiftDirection::Right).build(machine);
    machine.set_pindirs([(pin, PinDir::Output), (pin + 1, PinDir::Output)]);
    machine.start();
}

fn registers() -> &'static pac::pio0::RegisterBlock {
    // SAFETY: the FIFOs and the interrupt mask are used only in this file, with interrupts off.
    unsafe { &*pac::PIO0::ptr() }
}

/// Moves entries into a FIFO, and asks for an interrupt at its next room if some are left (RP2040 datasheet, 3.7).
fn top_up(channel: usize, waiting: &mut Deque<u32, 128>) {
    let pio = registers();
    while pio.fstat().read().txfull().bits() & 1 << channel == 0
        && let Some(entry) = waiting.pop_front()
    {
        // SAFETY: a FIFO takes any value.
        pio.txf(channel).write(|fifo| unsafe { fifo.bits(entry) });
    }
    let not_full = 0x10 << channel;
    let wanted = if waiting.is_empty() { 0 } else { not_full };
    // SAFETY: only this channel's bit changes.
    pio.sm_irq(0).irq_inte().modify(|old, new| unsafe { new.bits(old.bits() & !not_full | wanted) });
}

#[interrupt]
fn PIO0_IRQ_0() {
    let asking = registers().sm_irq(0).irq_ints().read().bits() >> 4;
    free(|guard| {
        for (channel, waiting) in WAITING.borrow(guard).borrow_mut().iter_mut().enumerate() {
            if asking & 1 << channel != 0 {
                top_up(channel, waiting);
            }
        }
    });
}

impl Transmitter for PioTransmitter {
    fn has_room(&self) -> bool {
        free(|guard| {
            let waiting = &WAITING.borrow(guard).borrow()[self.channel];
            waiting.capacity() - waiting.len() >= LONGEST_WORD
        })
    }

    fn play(&mut self, start: u64, half_bit: u32, symbols: &Symbols) -> u64 {
        let (start, half_bit) = (start / u64::from(TICK_NANOS), (half_bit + TICK_NANOS / 2) / TICK_NANOS);
        let count = symbols.count() as u32;
        let shape = (count - 1) << 24 | (half_bit - SYMBOL_OVERHEAD);
        let begin = free(|guard| {
            let waiting = &mut WAITING.borrow(guard).borrow_mut()[self.channel];
            // While the line is busy, time is counted in ticks from word to word. An idle one starts from the timer.
            let now = self.timer.get_counter().ticks() * u64::from(1000 / TICK_NANOS) + START_TICKS;
            let earliest = self.end.max(now) + WORD_OVERHEAD;
            let pause = start.saturating_sub(earliest);
            // `has_room` was asked first.
            let _ = waiting.push_back(pause as u32);
            top_up(self.channel, waiting);
            waiting.extend([shape].iter().chain(symbols.groups()).copied());
            top_up(self.channel, waiting);
            earliest + pause
        });
        self.end = begin + u64::from(count * half_bit);
        (begin - start) * u64::from(TICK_NANOS)
    }
}
