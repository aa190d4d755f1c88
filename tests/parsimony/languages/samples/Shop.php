<?php

namespace Shop;

use Shop\Limits\Limit;

const PRICES = [
    'apple' => [1, 2, 3],
    'pear' => [4, 5, 6],
    'plum' => [7, 8, 9],
    'quince' => [10],
];

final class Cart
{
    private array $items = [];
    public static ?Limit $limit = null;

    /** Puts an item in the cart. */
    #[Audited]
    public function add(string $name, int $count = 1): void
    {
        if ($count < 0 || $name === '') {
            throw new \InvalidArgumentException("bad item $name");
        }
        $before = $this->items[$name] ?? 0;
        $this->items[$name] = $before + $count;
        echo <<<TEXT
            added {$name}
            TEXT;
        log(fn($line) => "$line\n");
    }

    public function size(int $count): string
    {
        switch (true) {
            case $count > 100:
                return 'huge';
            case $count > 50 and $count % 2:
                log('large', $count);
                return 'large';
            case $count > 10:
                return 'medium';
            default:
                return 'small';
        }
    }

    public function isEmpty(): bool { return !$this->items; }
}

function total(Cart $cart): int
{
    $sum = 0;
    foreach ($cart as $name => $count):
        $price = PRICES[$name][0];
        $price -= $price / 10;
        ?><b>price</b><?php
        $sum += $price * $count;
        log($sum);
    endforeach;
    return $sum;
}

echo total(new Cart());
echo "done";
