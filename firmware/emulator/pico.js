// A Pico with a UF2 file in its flash, and its transmit pins wired to its receive pins.

import { GPIOPinState, RP2040 } from 'rp2040js';
import { decodeBlock } from 'uf2';

import { PioRunner } from './pio.js';
import { UsbHost } from './usb.js';

const FLASH = 0x10000000;
/** There is no boot ROM, so the chip starts where the second stage would jump to. */
const VECTORS = FLASH + 0x100;
const WATCHDOG = 0x40058000;
const UNUSED_RAM = 0x20041000;
const BRANCH_TO_SELF = 0xe7fe;
const DATA_PINS = 8;
const SLOPE_PINS = [16, 17, 18, 19];

export class Pico {
  /** Pairs of a time and the output pins from then on. A pin that is not held low counts as high. */
  edges = [];
  busyNanos = 0;
  /** The most stack that was ever in use, in bytes. */
  stack = 0;
  restarts = 0;
  usb;
  #uf2;
  #chip;
  #pio;
  #pins = 0;
  /** When the chip last started. */
  #origin = 0;
  #watchdogFired = false;

  constructor(uf2) {
    this.#uf2 = uf2;
    this.#start();
  }

  /** Nanoseconds since the power came on. */
  get now() {
    return this.#origin + this.#chip.clock.nanos;
  }

  #start() {
    const chip = (this.#chip = new RP2040());
    for (let at = 0; at < this.#uf2.length; at += 512) {
      const { flashAddress, payload } = decodeBlock(Uint8Array.from(this.#uf2.subarray(at, at + 512)));
      chip.flash.set(payload, flashAddress - FLASH);
    }
    const fail = (message) => {
      throw new Error(`${message}, at ${chip.core.PC.toString(16)}`);
    };
    const ignore = () => {};
    chip.logger = { debug: ignore, info: ignore, warn: ignore, error: (part, text) => fail(`${part}: ${text}`) };
    chip.onBreak = () => fail('breakpoint or undefined instruction');
    const watchdog = chip.findPeripheral(WATCHDOG);
    watchdog.onWatchdogTrigger = () => {
      watchdog.alarm.enable = false;
      this.#watchdogFired = true;
    };

    // It would enter the handler even with interrupts off. `run` ends the sleep instead.
    const check = chip.core.checkForInterrupts.bind(chip.core);
    chip.core.checkForInterrupts = () => !chip.core.waiting && check();
    chip.core.VTOR = VECTORS;
    chip.core.reset();

    this.usb = new UsbHost(chip.usbCtrl);
    this.#pio = new PioRunner(chip);
    this.#wirePins();
  }

  #wirePins() {
    const chip = this.#chip;
    // Its own getter looks at all thirty pins each time.
    Object.defineProperty(chip, 'gpioValues', { value: 0, writable: true });
    for (const pin of [...Array(DATA_PINS).keys(), ...SLOPE_PINS]) {
      const update = (state) => {
        const high = state !== GPIOPinState.Low && state !== GPIOPinState.InputPullDown;
        const time = pin < DATA_PINS && this.#pio.time ? this.#pio.time : chip.clock.nanos;
        this.#setPins((this.#pins & ~(1 << pin)) | (high << pin), this.#origin + time);
        if (pin < DATA_PINS) {
          const far = chip.gpio[pin + DATA_PINS];
          far.setInputValue(high);
          chip.gpioValues = (chip.gpioValues & ~(1 << far.index)) | (far.inputValue << far.index);
        }
      };
      chip.gpio[pin].addListener(update);
      update(chip.gpio[pin].value);
    }
  }

  #setPins(pins, time) {
    if (pins !== this.#pins) {
      this.edges.push(time, (this.#pins = pins));
    }
  }

  #restart() {
    const { reason, scratchData } = this.#chip.findPeripheral(WATCHDOG);
    this.#origin = this.now;
    this.#watchdogFired = false;
    this.restarts++;
    this.#start();
    Object.assign(this.#chip.findPeripheral(WATCHDOG), { reason, scratchData });
  }

  /** Sends the processor into a loop, with interrupts off. */
  hang() {
    this.#chip.writeUint16(UNUSED_RAM, BRANCH_TO_SELF);
    Object.assign(this.#chip.core, { PC: UNUSED_RAM, PM: true, waiting: false });
  }

  /** Runs up to a time, or until the serial port has output. */
  run(until) {
    const [{ clock, core }, pio, { output }] = [this.#chip, this.#pio, this.usb];
    const [end, top] = [until - this.#origin, this.#chip.readUint32(VECTORS)];
    while (clock.nanos < end && output.length === 0 && !this.#watchdogFired) {
      if (core.waiting && !(core.pendingInterrupts & core.enabledInterrupts)) {
        const wake = Math.min(end, pio.due, clock.nextAlarm?.nanos ?? end);
        clock.tick(Math.max(0, wake - clock.nanos));
      } else {
        core.waiting = false;
        const nanos = (core.executeInstruction() * 1e9) / this.#chip.clkSys;
        clock.tick(nanos);
        this.busyNanos += nanos;
        this.stack = Math.max(this.stack, top - core.SP);
      }
      if (clock.nanos >= pio.due) {
        pio.runUntil(clock.nanos);
      }
    }
    if (this.#watchdogFired) {
      this.#restart();
    }
  }
}
