# Tune a program that knows nothing of hptune: xz's LZMA2 options, for the smallest output.
# Run it from the repository's root. size.sh only pipes xz into wc, since commands run without a shell.
command: >
  sh experiments/compression/size.sh
  --lzma2=lc={lc},lp={lp},pb={pb},mode={mode},mf={match_finder},nice={nice},depth={depth}
minimize: bytes   # the script's last line is a bare number, which takes this name

space:
  lc: {type: int, low: 0, high: 4}   # literal context bits
  lp: {type: int, low: 0, high: 4}   # literal position bits
  pb: {type: int, low: 0, high: 4}   # position bits
  mode: [fast, normal]
  match_finder: [hc3, hc4, bt2, bt3, bt4]
  nice: {type: int, low: 4, high: 273, log: true}
  depth: {type: int, low: 1, high: 1000, log: true}

constraints:
  - lc + lp <= 4   # xz refuses more

start:   # what `xz -6` uses
  - {lc: 3, lp: 0, pb: 2, mode: normal, match_finder: bt4, nice: 64, depth: 48}

timeout: 30s
budget: 50
