#include <map>
#include <string>

SHOP_BEGIN_NAMESPACE
namespace shop {

enum class Size { small, large };

template <typename Price, SHOP_ENABLE_IF(is_number<Price>::value)>
class SHOP_API Cart final : public Basket {
 public:
  SHOP_CONSTEXPR Cart(int limit = {}) : limit_(limit) {}

  // Puts an item in the cart.
  void add(const std::string& name, int count) {
    if (count < 0 || name.empty()) {
      throw std::invalid_argument("bad item");
    }
    int before = items_.operator[](name);
    items_[name] = before + count;
    log(R"(added
        )", name);
    each([&](auto key, auto value) { log(key, value); });
  }

  SHOP_NODISCARD auto total() const -> Price {
    Price sum = 0;
    for (const auto& entry : items_) {
      auto price = price_of(entry.first);
#if SHOP_SALE
      price -= price / 10;
#endif
      sum += price * entry.second;
      log(sum);
    }
    return sum;
  }

  bool empty() const SHOP_NOEXCEPT { return items_.empty(); }

 private:
  std::map<std::string, int> items_;
  int limit_ = 0;
};

const char* size(int count) {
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

}  // namespace shop
SHOP_END_NAMESPACE
