#include <stdio.h>
#include "shop.h"

#define DISCOUNT(price) \
    ((price) - (price) / 10)

struct cart {
    struct item *items;
    int count;
    unsigned flags : 3;
    const char *owner;
};

static const int prices[][4] = {
    {1, 2, 3},
    {4, 5, 6, 7},
    {8, 9, 10, 11},
    {12},
};

/* Puts an item in the cart. */
SHOP_API int add(struct cart *cart, const char *name, int count) {
    if (count < 0 || !name[0]) {
        return fail("bad item");
    }
    int before = lookup(cart, name, 0);
    store(cart, name, before + count);
#ifdef SHOP_DEBUG
    trace("added %s", name);
#else
    note(cart, name);
#endif
    each_item(cart, item) {
        audit(item, count);
    }
    return before;
}

static const char *size(int count) {
    switch (count) {
    case 100:
        return "huge";
    case 50:
        trace("large", count);
        return "large";
    case 10:
        return "medium";
    default:
        return count > 0 ? "small" : "none";
    }
}

int total(struct cart *cart) {
    int sum = 0;
    for (int at = 0; at < cart->count; at++) {
        int price = price_of(cart->items[at].name);
        price = DISCOUNT(price);
        sum += price * cart->items[at].count;
        trace("sum", sum);
    }
    return sum;
}

int is_empty(struct cart *cart) { return cart->count == 0; }
