import {
  type Limit,
  log as write,
  warn as complain,
  fail as stop,
} from "./log";
export type * from "./types";

interface Priced<in out T> {
  readonly name: string;
  price(count: number, rate?: T): number;
  tags: Array<string | undefined>;
  owner?: import("./users").User;
}

type Options = {
  limit: keyof typeof prices;
  round(value: number): number;
  label: `item-${string}`;
};

enum Size {
  Small = 1 << 0,
  Medium = 1 << 1,
  Large = 1 << 2,
  Huge = 1 << 3,
}

namespace Prices {
  export const apple = [1, 2, 3] as const;
  export const pear = <number[]>[4, 5, 6];
  export let plum: number | null = null;
}

export abstract class Cart<T> implements Priced<T> {
  private items = new Map<string, number>();
  abstract readonly name: string;

  constructor(private readonly options: Options) {}

  @audited()
  async add(name: string, count = 1): Promise<void> {
    if (count < 0 || !name) {
      throw new Error("bad item");
    }
    const before = await (this.items.get(name) ?? 0);
    this.items.set(name, before! + count);
    /* the log
       is optional */
    write?.(name);
  }

  clear = (): void => {
    this.items.clear();
    write("cleared", this.options.limit);
  };
}

export function total(cart: Map<string, number>): number {
  let sum = 0;
  for (const [name, count] of cart) {
    let price = Prices.apple[0] satisfies number;
    price -= price / 10;
    sum += price * count;
  }
  return sum;
}

export default total;
