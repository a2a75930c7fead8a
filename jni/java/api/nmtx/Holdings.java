package nmtx;

import java.util.Arrays;
import java.util.Collection;
import java.util.Comparator;
import java.util.HashMap;
import java.util.Map;
import java.util.Set;
import java.util.function.ToLongFunction;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** The sites of a leak check at one moment. */
final class Holdings {
  private final Map<Long, Site> sites = new HashMap<>();

  Holdings(Site... sites) {
    Arrays.stream(sites).forEach(site -> this.sites.put(site.id, site));
  }

  /** What each site holds beyond what it held then. */
  Holdings above(Holdings earlier) {
    return new Holdings(sites.values().stream()
        .map(site -> {
          Site then = earlier.sites.get(site.id);
          return then == null ? site
              : site.with(Math.max(0, site.bytes - then.bytes), Math.max(0, site.blocks - then.blocks));
        })
        .filter(site -> site.bytes > 0 || site.blocks > 0)
        .toArray(Site[]::new));
  }

  /** Owners are compared rather than sites, because one line of code may show under several stacks. */
  Set<String> ownersThatGrewSince(Holdings earlier) {
    return sites.values().stream()
        .map(site -> site.owner)
        .distinct()
        .filter(owner -> bytes(owner) > earlier.bytes(owner) || blocks(owner) > earlier.blocks(owner))
        .collect(Collectors.toSet());
  }

  long bytes(String owner) {
    return sum(owner, site -> site.bytes);
  }

  long blocks(String owner) {
    return sum(owner, site -> site.blocks);
  }

  /** Those with the most blocks come first: a leak repeats, while a late cache is one large block. */
  Collection<Site> busiestSites(String owner, int limit) {
    Comparator<Site> size = Comparator.<Site>comparingLong(site -> site.blocks).thenComparingLong(site -> site.bytes);
    return sitesOf(owner).sorted(size.reversed()).limit(limit).collect(Collectors.toList());
  }

  private long sum(String owner, ToLongFunction<Site> figure) {
    return sitesOf(owner).mapToLong(figure).sum();
  }

  private Stream<Site> sitesOf(String owner) {
    return sites.values().stream().filter(site -> site.owner.equals(owner));
  }
}
