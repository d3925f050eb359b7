// What C++20 lacks for making vectors.
#pragma once

#include <algorithm>
#include <functional>
#include <type_traits>
#include <vector>

namespace tilesmith {

// What `projection`, a function or a pointer to a member, gives for each item.
template <class Items, class Projection>
auto transformed(const Items& items, Projection projection) {
  std::vector<std::decay_t<decltype(std::invoke(projection, *items.begin()))>> results;
  for (const auto& item : items) results.push_back(std::invoke(projection, item));
  return results;
}

template <class Map>
auto keys_of(const Map& map) {
  return transformed(map, &Map::value_type::first);
}

template <class Item>
void append(std::vector<Item>& items, const std::vector<Item>& more) {
  items.insert(items.end(), more.begin(), more.end());
}

template <class Item, class Predicate>
std::vector<Item> filtered(std::vector<Item> items, const Predicate& keeps) {
  std::erase_if(items, std::not_fn(keeps));
  return items;
}

// In order, each once.
template <class Item>
std::vector<Item> distinct(std::vector<Item> items) {
  std::ranges::sort(items);
  items.erase(std::unique(items.begin(), items.end()), items.end());
  return items;
}

}  // namespace tilesmith
