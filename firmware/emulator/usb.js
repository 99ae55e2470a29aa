// The host's end of the USB cable.

import { USBCDC } from 'rp2040js';

/** Full speed carries at most 19 packets of 64 bytes in a millisecond, both ways together. */
const PACKET_MICROS = 105;
const SET_DTR_AND_RTS = Uint8Array.of(0x21, 0x22, 3, 0, 0, 0, 0, 0);

export class UsbHost {
  /** What the serial port has given. */
  output = [];
  /** What control requests have given. */
  answers = [];
  #usb;
  #serial;
  #input = [];
  /** The endpoints that are ready for a packet. */
  #armed = new Map();

  constructor(usb) {
    this.#usb = usb;
    usb.readDelayMicroseconds = usb.writeDelayMicroseconds = PACKET_MICROS;

    // Only its enumeration is used: it misses an endpoint that was armed earlier, and sends DTR to the wrong place.
    const serial = (this.#serial = new USBCDC(usb));
    serial.cdcSetControlLineState = () => {
      serial.initialized = true;
      usb.sendSetupPacket(SET_DTR_AND_RTS);
    };
    const enumerate = usb.onEndpointWrite;
    usb.onEndpointWrite = (endpoint, bytes) => {
      if (!serial.initialized) {
        enumerate(endpoint, bytes);
      } else {
        (endpoint === serial.inEndpoint ? this.output : this.answers).push(...bytes);
      }
      this.#deliver();
    };
    usb.onEndpointRead = (endpoint, size) => {
      this.#armed.set(endpoint, size);
      this.#deliver();
    };
  }

  write(bytes) {
    this.#input = this.#input.concat(Array.from(bytes));
    this.#deliver();
  }

  control(setup) {
    this.#usb.sendSetupPacket(setup);
  }

  #deliver() {
    const { initialized, outEndpoint } = this.#serial;
    const size = this.#armed.get(outEndpoint);
    if (initialized && size && this.#input.length > 0) {
      this.#armed.delete(outEndpoint);
      this.#usb.endpointReadDone(outEndpoint, Uint8Array.from(this.#input.splice(0, size)));
    }
  }
}
