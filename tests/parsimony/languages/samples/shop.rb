require "set"
require_relative "basket"

module Shop
  PRICES = [
    [1, 2, 3],
    [4, 5, 6, 7],
    [8, 9, 10, 11],
    [12],
  ].freeze

  class Cart < Basket
    attr_reader :items, :owner

    def initialize(start = {})
      super()
      @items = start.dup
    end

    # Puts an item in the cart.
    def add(name, count)
      if count.negative? || name.empty?
        raise ArgumentError, "bad item #{name}"
      end
      before = @items.fetch(name, 0)
      @items[name] = before + count
      log(<<~TEXT, name)
        added
      TEXT
      @items.each { |key, value| log(key, value) }
    rescue KeyError => error
      warn(error.message)
    end

    def self.size(count)
      case count
      when 100
        "huge"
      when 50
        log("large", count)
        "large"
      else
        count > 0 ? "small" : "none"
      end
    end

    def total
      sum = 0
      @items.each do |name, count|
        price = price_of(name)
        price -= price / 10
        sum += price * count
        log(sum)
      end
      sum
    end

    def empty? = @items.empty?
  end
end
