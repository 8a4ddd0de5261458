#!/bin/bash
# A script written against release 1.0.0, with the steps of docs/upgrading.md applied.
# It takes the path of the command, and writes into the current folder.
set -Eeuo pipefail
trap 'echo "failed at line $LINENO" >&2' ERR
program=$1

gramian() { "$program" "$@"; }
header() { [ "$(head -n 1 "$1")" = "$2" ]; }
lines() { [ "$(wc -l <"$1")" -eq "$2" ]; }
# cell FILE LINE COLUMN VALUE
cell() {
  awk -F, -v l="$2" -v c="$3" -v v="$4" 'NR == l { ok = $c ~ /^-?[0-9]/ && ($c - v) ^ 2 < 1e-12 } END { exit !ok }' "$1"
}
# entry FILE KEY VALUE, in a JSON report
entry() { grep -Eq "\"$2\": *$3(\.0)? *(,|}|$)" "$1"; }
exits() {
  local status=0
  gramian "${@:2}" >/dev/null 2>message || status=$?
  [ "$status" -eq "$1" ] && [ -s message ]
}

# Every pattern of three signs in turn, times 3, 2 and 1: the mean is 0 and the Gram matrix diag(9, 4, 1).
awk 'BEGIN {
  print "name,a,b,c,kind,w,y"
  for (i = 0; i < 64; i++) {
    a = i % 2 ? 3 : -3; b = int(i / 2) % 2 ? 2 : -2; c = int(i / 4) % 2 ? 1 : -1
    print "r" i "," a "," b "," c "," (i < 32 ? "u" : "v") ",2," 5 + a + b + c
  }
}' >data.csv
cut -d, -f2-4 data.csv >x.csv

gramian --version >out
grep -q '^gramian [0-9]' out
grep -Eq '^MPI: (yes|no)' out
gramian --help >/dev/null
for command in gram pca fit predict bounds info; do
  gramian "$command" --help >out
  grep -q -- --report out
done

gramian gram x.csv --center --method empirical -o out --model gram.model --row-weights weights --report report -q
header out a,b,c
cell out 2 1 9
cell out 3 2 4
header weights weight
lines weights 65
entry report n_samples 64
gramian predict gram.model data.csv --output out --quiet
header out mahalanobis
cell out 2 1 3
gramian gram data.csv --columns 2-4 --weights w --no-center --method empirical --shrinkage 1 >out
cell out 4 3 4.66666667
gramian gram x.csv x.csv --epsilon 0.05 --updates 2 --contamination 0.05 --center=false --report report >out
entry report method '"catoni"'
entry report n_samples 128
gramian gram - --kernel matern --nu 2.5 --gamma 0.5 --scale standard --landmarks 0,1 --method auto <x.csv >out
header out z1,z2

printf 'A title\ncaf\xe9;b\n1.000,5;1\nNA;7\n-1.000,5;1\n' >awkward.csv
gramian gram awkward.csv --skip 1 --header --delimiter ';' --decimal , --thousands . --encoding windows-1252 \
  --missing drop --method empirical --report report >out
header out café,b
cell out 2 1 1001000.25
entry report rows_dropped 1
tail -n +2 x.csv | tr , '\t' >bare.tsv
gramian gram bare.tsv --no-header --delimiter tab --method empirical >out
header out x1,x2,x3
cell out 2 1 9

gramian pca data.csv --columns a,b,c --kernel linear --method empirical --n-components 2 --id name \
  --line-numbers --outlier-score --pre-images --model pca.model >out
header out line,name,pc1,pc2,outlier_score,pre_image_a,pre_image_b,pre_image_c
cell out 2 1 2
cell out 2 5 1
cell out 2 6 -3
gramian predict pca.model data.csv --outlier-score --pre-images --memory 100MB --n-jobs 1 >out
header out pc1,pc2,outlier_score,pre_image_a,pre_image_b,pre_image_c
cell out 9 5 2
while read -r -a options; do
  gramian pca x.csv --n-components 2 "${options[@]}" >out
  header out pc1,pc2
  lines out 65
done <<'END'
--kernel poly --degree 2 --coef0 2 --method spherical --no-center --filter tikhonov --regularization 0.1
--projection nystrom --rank 6 --sampler uniform --random-state 1 --method catoni --epsilon 0.05 --updates 1
--projection fourier --tol 0.05 --filter nu-method --order 2 --step-size 0.5 --steps 5
--projection exact --solver-tol 1e-8 --kernel laplacian --memory 100MB --n-jobs 1
--projection basis --basis legendre --grid 0,0.4,1 --rank 2 --kernel linear
--kernel rbf+linear --landmarks x.csv --contamination 0.05 --row-weights weights
END

gramian fit data.csv --target y --ignore name,kind,w --kernel linear --method empirical --alpha 64 --model fit.model
gramian predict fit.model data.csv --id name --line-numbers >out
header out line,name,y
cell out 9 3 9.8
gramian predict fit.model bare.tsv --no-header --columns 1,2,3 >out
cell out 9 1 9.8
gramian info fit.model --report report -o out
grep -q linear out
entry report regularization 1
gramian fit data.csv --target y,c --columns a,b,kind --categorical kind --weights w --id name \
  --row-weights weights --model two.model
lines weights 65
gramian predict two.model - <data.csv >out
header out y,c
gramian fit data.csv --target y --columns a,b,c --kernel linear --method empirical --filter cutoff \
  --n-components 2 --no-fit-intercept --model fit.model
gramian predict fit.model x.csv >out
cell out 9 1 5
while read -r -a options; do
  gramian fit data.csv --target y --columns a,b,c --model fit.model "${options[@]}"
  gramian predict fit.model x.csv >out
  header out y
  lines out 65
done <<'END'
--method reweighted --epsilon 0.05 --contamination 0.05 --regularization 1,0.1 --folds 4 --fold-order consecutive
--method catoni --updates 2 --filter landweber --step-size 0.5 --steps 20 --rank 6 --fit-intercept
--method auto --filter iterated-tikhonov --order 3 --regularization lepski --scale none --gamma 0.1
--filter cg --kernel cosine --missing error --memory 100MB --n-jobs 1
--n-blocks 2 --random-state 1 --projection exact --solver-tol 1e-8 --regularization 0.01
END

gramian bounds x.csv --kurtosis 3 --s4 4 --epsilon 0.05 --n-components 2 --report report >out
header out estimate,lower,upper
lines out 3
[ "$(sed -n 2p out | cut -d, -f3)" = inf ]
entry report moments '"given"'
gramian bounds x.csv --center --kernel rbf --rank 4 -o out
header out estimate,lower,upper

exits 2 fit data.csv --model unwritten.model
exits 2 pca x.csv --no-such-option
exits 2 pca x.csv --kernel unknown
exits 1 gram absent.csv
exits 1 predict data.csv x.csv
[ ! -e unwritten.model ]
