/** Runs asynchronous work one piece at a time, in the order it was asked for. */
export class Serial {
  private busy = false;
  private readonly waiting: (() => void)[] = [];

  async run<T>(work: () => T | Promise<T>): Promise<T> {
    if (this.busy) await new Promise<void>((proceed) => this.waiting.push(proceed));
    this.busy = true;
    try {
      return await work();
    } finally {
      const next = this.waiting.shift();
      if (next) next();
      else this.busy = false;
    }
  }
}
