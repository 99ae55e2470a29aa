// Runs the PIO state machines in step with the processor. rp2040js by itself ignores their dividers and delays.

const JMP_Y_DECREMENT = 0x0080;

export class PioRunner {
  /** When a machine next has something to do, in the chip's nanoseconds. */
  due = 0;
  /** The time of the instruction that is running, which may be a little before the processor's. */
  time = 0;
  #chip;
  #machines;

  constructor(chip) {
    this.#chip = chip;
    this.#machines = chip.pio.flatMap((pio) => pio.machines);
    for (const pio of chip.pio) {
      pio.run = () => (this.due = 0);
    }
    for (const machine of this.#machines) {
      machine.due = 0;
      const write = machine.writeFIFO.bind(machine);
      machine.writeFIFO = (entry) => {
        // A stalled `pull` takes the entry in this cycle.
        if (machine.waiting) {
          machine.due = Math.max(machine.due, chip.clock.nanos + this.#cycle(machine));
          this.due = 0;
        }
        write(entry);
      };
    }
  }

  #cycle(machine) {
    return ((machine.clockDivInt + machine.clockDivFrac / 256) * 1e9) / this.#chip.clkSys;
  }

  runUntil(now) {
    let due = now + 1000;
    for (const machine of this.#machines) {
      if (!machine.enabled) {
        machine.due = 0;
        continue;
      }
      machine.due ||= now;
      while (machine.due <= now && !machine.waiting) {
        this.#step(machine);
      }
      if (!machine.waiting && machine.due < due) {
        due = machine.due;
      }
    }
    this.due = due;
  }

  #step(machine) {
    const before = machine.cycles;
    this.time = machine.due;
    // A loop that only counts down is taken in one go.
    if (machine.y > 0 && machine.pio.instructions[machine.pc] === (JMP_Y_DECREMENT | machine.pc)) {
      machine.cycles += machine.y;
      machine.y = 0;
    } else {
      machine.step();
      machine.pio.checkChangedPins();
    }
    machine.due += (machine.cycles - before) * this.#cycle(machine);
    // Small integers are far quicker than large ones.
    machine.cycles = 0;
  }
}
