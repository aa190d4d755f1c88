package shop;

import java.util.HashMap;
import java.util.Map;

public final class Cart {
    private final Map<String, Integer> items = new HashMap<>();
    static int[][] prices = {
        {1, 2, 3},
        {4, 5, 6, 7},
        {8, 9, 10, 11},
        {12},
    };

    Cart(Map<String, Integer> start) {
        super();
        items.putAll(start);
    }

    /** Puts an item in the cart. */
    @Audited
    public void add(String name, int count) {
        if (count < 0 || name.isEmpty()) {
            throw new IllegalArgumentException("bad item");
        }
        int before = items.getOrDefault(name, 0);
        items.put(name, before + count);
        log("""
            added
            """, name);
        items.forEach((key, value) -> log(key, value));
    }

    static String size(int count) {
        switch (count) {
            case 100:
                return "huge";
            case 50:
                log("large", count);
                return "large";
            case 10:
                return "medium";
            default:
                return count > 0 ? "small" : "none";
        }
    }

    enum Size {
        SMALL, LARGE;

        boolean isLarge() { return this == LARGE; }
    }

    int total() {
        int sum = 0;
        for (var entry : items.entrySet()) {
            int price = priceOf(entry.getKey());
            price -= price / 10;
            sum += price * entry.getValue();
            log(sum);
        }
        return sum;
    }

    boolean isEmpty() { return items.isEmpty(); }
}
