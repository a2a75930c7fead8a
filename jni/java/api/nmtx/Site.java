package nmtx;

/** What one stack holds. The native side makes these. */
final class Site {
  final long id;
  final String owner;
  final long bytes;
  final long blocks;
  final String[] frames;

  Site(long id, String owner, long bytes, long blocks, String[] frames) {
    this.id = id;
    this.owner = owner;
    this.bytes = bytes;
    this.blocks = blocks;
    this.frames = frames;
  }

  Site with(long newBytes, long newBlocks) {
    return new Site(id, owner, newBytes, newBlocks, frames);
  }
}
