# A day with git, in an empty directory.
export GIT_CONFIG_NOSYSTEM=1 GIT_AUTHOR_NAME=A GIT_COMMITTER_NAME=A EMAIL=a@example.org
git init -q -b main work
cd work
for number in $(seq 25); do
    seq "$number" 400 >"file$number"
    echo "$number" >version
    git add .
    git commit -q -m "Version $number"
    git tag "v$number"
    git repack -q
done
touch file* # git then looks for each in its pack, as it does for files as young as the index
git add .
git log -p | head -n 1
git blame version
git clone -q --no-local . ../copy
git -C ../copy switch -q -c topic v3
git -C ../copy commit -q --allow-empty -m Topic
git -C ../copy rebase -q main
git -C ../copy push -q origin topic
git merge -q topic
git gc -q
git fsck
git grep -c 399
git grep --threads=1 -c 399 >/dev/null
git status
