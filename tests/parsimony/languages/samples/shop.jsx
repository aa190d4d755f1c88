import { log } from "./log"
const prices = {
  apple: [1, 2, 3],
  pear: () => ({
    small: [4, 5, 6],
    large: [7, 8, 9],
  }),
  plum(count) { return count * 2 },
  quince: [
    [10, 11, 12, 13],
    ,
    [14, 15, 16, 17],
  ],
}

export class Cart {
  #items = new Map()
  static limit = 100

  constructor(start) {
    this.#items = new Map(start)
  }

  /** Puts an item in the cart. */
  async add(name, count = 1) {
    if (count < 0 || !name) {
      throw new Error(`bad item ${name}
      `)
    }
    const before = await (this.#items.get(name))
    this.#items.set(name, before + count)
    ;[name].forEach(log)
    return /a+/.test(name)
  }

  *names() {
    log("names", this.#items.size)
    yield (this.#items.keys())
    yield [1, 2, 3]
    log("done")
  }

  get empty() { return !this.#items.size }
}

function size(count) {
  switch (true) {
    case count > 100:
      return "huge"
    case count > 50 && count % 2:
      log("large", count)
      count = count + prices.apple[0] + 1
      log("larger", count)
      return "large"
    default:
      return "small"
  }
}

const view = (cart) => {
  log(cart, size(1), size(2))
  return <ul>
    <li>{cart.empty ? "none" : size(3)}</li>
  </ul>
}

Cart.prototype.show = function () { return view(this) }
log(prices)
