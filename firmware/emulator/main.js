// node main.js FILE.uf2 EDGES
//
// Each line of input is a step in JSON: run `until` a time in nanoseconds, after taking serial `input` or a USB
// `setup` packet in hex, or being made to `hang`. Each is answered by one line. The pins' changes are added to the
// file EDGES as pairs of doubles.

import { openSync, readFileSync, writeSync } from 'node:fs';
import { createInterface } from 'node:readline';

import { Pico } from './pico.js';

const pico = new Pico(readFileSync(process.argv[2]));
const edges = openSync(process.argv[3], 'w');
const takeHex = (bytes) => Buffer.from(bytes.splice(0)).toString('hex');

createInterface({ input: process.stdin }).on('line', (line) => {
  const { until, input, setup, hang } = JSON.parse(line);
  if (input) pico.usb.write(Buffer.from(input, 'hex'));
  if (setup) pico.usb.control(Buffer.from(setup, 'hex'));
  if (hang) pico.hang();
  pico.run(until);
  if (pico.edges.length > 0) writeSync(edges, Float64Array.from(pico.edges.splice(0)));
  const { now, busyNanos, stack, restarts, usb } = pico;
  const [output, answers] = [takeHex(usb.output), takeHex(usb.answers)];
  console.log(JSON.stringify({ now: Math.floor(now), busy: Math.floor(busyNanos), stack, restarts, output, answers }));
});
