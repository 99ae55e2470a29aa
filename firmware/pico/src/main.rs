//! The bridge on a Raspberry Pi Pico: clocks, pins, USB and sleep. What it does is in `avbus-bridge`.
#![no_std]
#![no_main]

mod receive;
mod transmit;

use avbus_bridge::{Board, Channel, Event, POLL_MICROS, identity};
use cortex_m::peripheral::NVIC;
use defmt_rtt as _;
use rp2040_hal::fugit::MicrosDurationU32;
use rp2040_hal::gpio::{FunctionPio0, FunctionPio1, Pins};
use rp2040_hal::pac::{self, Interrupt, interrupt};
use rp2040_hal::timer::Alarm;
use rp2040_hal::{Sio, Timer, Watchdog, clocks, usb::UsbBus};
use usb_device::{bus::UsbBusAllocator, prelude::*};
use usbd_serial::{SerialPort, USB_CLASS_CDC};

#[unsafe(link_section = ".boot2")]
#[unsafe(no_mangle)]
static BOOT2: [u8; 256] = rp2040_boot2::BOOT_LOADER_W25Q080;

/// The timer and the 125 MHz system clock both come from this crystal, so they never drift apart.
const CRYSTAL_HZ: u32 = 12_000_000;
const WATCHDOG: MicrosDurationU32 = MicrosDurationU32::millis(100);
const WAKERS: [Interrupt; 2] = [Interrupt::USBCTRL_IRQ, Interrupt::TIMER_IRQ_0];

#[cortex_m_rt::entry]
fn main() -> ! {
    let mut chip = pac::Peripherals::take().unwrap();
    // The boot ROM restarts through the watchdog after flashing, and `RUNNING` tells a hang from that.
    const RUNNING: u32 = u32::from_be_bytes(*b"a429");
    let hung =
        chip.WATCHDOG.reason().read().timer().bit() && chip.WATCHDOG.scratch0().read().bits() == RUNNING;
    let mut watchdog = Watchdog::new(chip.WATCHDOG);
    watchdog.write_scratch(rp2040_hal::watchdog::ScratchRegister::Scratch0, RUNNING);
    let resets = &mut chip.RESETS;
    let clocks = clocks::init_clocks_and_plls(
        CRYSTAL_HZ,
        chip.XOSC,
        chip.CLOCKS,
        chip.PLL_SYS,
        chip.PLL_USB,
        resets,
        &mut watchdog,
    )
    .unwrap();
    watchdog.start(WATCHDOG);
    let mut timer = Timer::new(chip.TIMER, resets, &clocks);
    let now = move || timer.get_counter().ticks();

    // Every pin is pulled down from reset, which is null to a line driver.
    let pins = Pins::new(chip.IO_BANK0, chip.PADS_BANK0, Sio::new(chip.SIO).gpio_bank0, resets);
    macro_rules! each {
        ($($pin:ident)*: $($call:tt)*) => { each!(@ [$($pin)*] ($($call)*)) };
        (@ [$($pin:ident)*] $call:tt) => { [$(each!(@ $pin $call)),*] };
        (@ $pin:ident ($($call:tt)*)) => { pins.$pin.$($call)*.into_dyn_pin() };
    }
    each!(gpio0 gpio1 gpio2 gpio3 gpio4 gpio5 gpio6 gpio7: into_function::<FunctionPio0>());
    each!(gpio8 gpio9 gpio10 gpio11 gpio12 gpio13 gpio14 gpio15: into_function::<FunctionPio1>());
    let mut slopes = each!(gpio16 gpio17 gpio18 gpio19: into_push_pull_output()).into_iter();
    let mut receivers = receive::start(chip.PIO1, chip.DMA, resets, timer).into_iter();
    let channels = transmit::start(chip.PIO0, resets, timer).map(|transmitter| Channel {
        transmitter,
        slope: slopes.next().unwrap(),
        receiver: receivers.next().unwrap(),
    });
    let mut board = Board::new(channels, false);
    board.note(now(), if hung { Event::StartedByWatchdog } else { Event::Started });

    let bus = UsbBusAllocator::new(UsbBus::new(
        chip.USBCTRL_REGS,
        chip.USBCTRL_DPRAM,
        clocks.usb_clock,
        true,
        resets,
    ));
    let mut serial = SerialPort::new(&bus);
    // SAFETY: the flash is mapped there, and nothing writes to it while this program runs.
    let stored = unsafe { &*(identity::SERIAL_ADDRESS as *const [u8; 64]) };
    let strings =
        StringDescriptors::default().product(identity::PRODUCT).serial_number(identity::serial(stored));
    let (vendor, product) = identity::USB_IDS;
    let usb = UsbDeviceBuilder::new(&bus, UsbVidPid(vendor, product)).device_class(USB_CLASS_CDC);
    let mut usb = usb.strings(&[strings]).unwrap().max_packet_size_0(64).unwrap().build();

    let (mut alarm, mut next_poll) = (timer.alarm_0().unwrap(), 0);
    alarm.enable_interrupt();
    loop {
        watchdog.feed();
        if now() >= next_poll {
            next_poll = now() + POLL_MICROS;
            alarm.clear_interrupt();
            alarm.schedule(MicrosDurationU32::micros(POLL_MICROS as u32)).unwrap();
            board.poll(now());
        }
        usb.poll(&mut [&mut serial]);
        let mut bytes = [0; 64];
        let received = serial.read(&mut bytes).unwrap_or(0);
        board.receive(now(), &bytes[..received]);
        let output = board.output(now());
        let sent = if output.is_empty() { 0 } else { serial.write(output).unwrap_or(0) };
        board.sent(sent);
        if received + sent == 0 {
            sleep();
        }
    }
}

/// Sleeps until USB or the alarm has something. Their handlers only mask them, which leaves the work to `main`.
fn sleep() {
    for waker in WAKERS {
        // A source that is still raised becomes pending again at once.
        NVIC::unpend(waker);
        // SAFETY: no critical section relies on these being masked.
        unsafe { NVIC::unmask(waker) };
    }
    // With interrupts off, none can slip in between the look and the sleep, and one that is pending still wakes it.
    while cortex_m::interrupt::free(|_| WAKERS.into_iter().all(NVIC::is_enabled).then(cortex_m::asm::wfi))
        .is_some()
    {}
}

#[interrupt]
fn USBCTRL_IRQ() {
    NVIC::mask(Interrupt::USBCTRL_IRQ);
}

#[interrupt]
fn TIMER_IRQ_0() {
    NVIC::mask(Interrupt::TIMER_IRQ_0);
}

defmt::timestamp!("{=u32:us}", {
    // SAFETY: reading this register has no side effect.
    unsafe { pac::TIMER::steal() }.timerawl().read().bits()
});

/// The transmitters finish the words that they have, which end at null, and then the watchdog restarts the chip.
#[panic_handler]
fn panic(info: &core::panic::PanicInfo<'_>) -> ! {
    defmt::error!("panic in {}", info.location().map(|place| (place.file(), place.line())));
    loop {
        cortex_m::asm::wfi();
    }
}
