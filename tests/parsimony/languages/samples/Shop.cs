using System;
using System.Collections.Generic;

namespace Shop;

public sealed class Cart : IBasket
{
    private readonly Dictionary<string, int> items = new();
    static int[] prices = {
        1 + 2 + 3,
        4 + 5 + 6 + 7,
        8 + 9 + 10 + 11,
        12,
    };

    public int Count { get; private set; }

    #region Changes
    /// <summary>Puts an item in the cart.</summary>
    [Audited]
    public void Add(string name, int count)
    {
        if (count < 0 || name is null)
        {
            throw new ArgumentException($"bad item {name}");
        }
        var before = items.GetValueOrDefault(name, 0);
        items[name] = before + count;
#if DEBUG
        Log(@"added
            ", name);
#endif
        Each((key, value) => Log(key, value));
    }
    #endregion

    static string Size(int count)
    {
        switch (count)
        {
            case 100:
                return "huge";
            case 50:
                Log("large", count);
                return "large";
            default:
                return count > 0 ? "small" : "none";
        }
    }

    int Total()
    {
        var sum = 0;
        foreach (var entry in items)
        {
            var price = PriceOf(entry.Key);
            price -= price / 10;
            sum += price * entry.Value;
            Log(sum);
        }
        return sum;
    }

    bool IsEmpty() => items.Count == 0;
}
